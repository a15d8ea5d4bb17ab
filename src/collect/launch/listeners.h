// The run's abstract socket. Such a name belongs to a network namespace, so there is one for each that the run uses.
#pragma once

#include <poll.h>

#include <functional>
#include <map>
#include <vector>

#include "base/files.h"
#include "wire/basics.h"
#include "wire/handshake.h"

namespace fulcrum::collect {

class Listeners {
public:
    // Throws Failure.
    explicit Listeners(const wire::Ticket& ticket);

    uint64_t own_network() const { return own_network_; }

    void add_to_poll(std::vector<pollfd>& watched) const;
    void accept_into(std::vector<Descriptor>& connections);

    // Into the namespaces of the processes that are known by pid, and of their descendants.
    void follow(const std::function<bool(int)>& is_known, Nanos now);
    void listen_near(const std::string& task_folder, Nanos now);
    // A socket keeps its namespace alive, with all of its devices.
    void close_idle(Nanos now);

private:
    struct Listener {
        Descriptor socket;
        Nanos used_at = 0;
    };

    wire::SocketAddress address_;
    uint64_t own_network_;
    std::map<uint64_t, Listener> by_network_;
};

}  // namespace fulcrum::collect
