// The collector's end of a run: the shared memory, and the socket through which processes join.
#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "base/files.h"
#include "collect/launch/listeners.h"
#include "collect/proc.h"
#include "wire/handshake.h"
#include "wire/session.h"

namespace fulcrum::collect {

struct Arrival {
    int pid;
    int pid_inside;
    uint32_t key;
    bool after_exec;
    bool traced;            // Then it was turned away.
    Nanos time;             // From before it was answered, and so before anything that it went on to do.
    bool has_left = false;  // Before it could be answered.
    std::vector<std::string> command = {};  // After an exec.
};

// The first ring that some bytes take, and how many.
using SharedRings = std::pair<uint32_t, uint32_t>;

// Wakes the ring's thread. `rings` is what SessionServer::share gave, or zeros.
void answer_about_plan(wire::Ring& ring, SharedRings rings);

// Make and destroy it on the same thread, which holds the mutex that tells the runtime we are alive.
class SessionServer {
public:
    // Throws Failure.
    SessionServer(wire::TickSource source, Nanos period, bool causal, wire::SecondRing second_ring);
    ~SessionServer();
    SessionServer(const SessionServer&) = delete;
    SessionServer& operator=(const SessionServer&) = delete;

    wire::Session& session() { return *session_; }
    const char* ticket() const { return ticket_.socket_name.data(); }
    const wire::Ticket& whole_ticket() const { return ticket_; }

    std::pair<wire::TickSource, Nanos> ticks() const { return ticks_; }

    size_t rings_used() const { return std::min<size_t>(session_->control.rings_used, ring_count_); }
    // Null if it cannot be mapped.
    wire::Ring* ring(size_t index);

    // Puts bytes where any process of the run can map them.
    std::optional<SharedRings> share(std::span<const uint8_t> bytes);
    // Null if it cannot be. The caller unmaps it.
    void* map(SharedRings rings) { return wire::map_rings(session_, stride_, rings.first, rings.second); }

    void add_to_poll(std::vector<pollfd>& watched) const;
    void admit(const std::function<void(const Arrival&)>& arrived);

    // For processes in network namespaces of their own.
    void listen_where_asked(const std::function<bool(int)>& is_known, Nanos now);
    void listen_near(int tid, Nanos now) { listeners_.listen_near(proc_path(tid, ""), now); }

    // Whether a forked child has yet to say hello.
    bool expects_arrivals() const {
        return arrivals_ + session_->control.children_unheard < session_->control.keys_issued;
    }

private:
    void create_memory();
    size_t whole_size() const { return wire::ring_offset(stride_, ring_count_); }
    // False while the process has not spoken yet.
    bool greet(const Descriptor& connection, const std::function<void(const Arrival&)>& arrived);

    Descriptor memory_;
    int segment_ = -1;
    wire::Session* session_ = nullptr;
    size_t size_for_program_;
    size_t stride_;
    size_t ring_count_ = 0;
    std::pair<wire::TickSource, Nanos> ticks_;
    std::vector<char*> ring_groups_;
    wire::Ticket ticket_;
    Listeners listeners_{ticket_};
    std::vector<Descriptor> connections_;
    uint32_t arrivals_ = 0;
};

}  // namespace fulcrum::collect
