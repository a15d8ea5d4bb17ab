// A TCP connection between two collectors. It never blocks, and one that misbehaves is closed.
#pragma once

#include <poll.h>

#include "base/files.h"
#include "recording/codec.h"

namespace fulcrum::collect {

class HostConnection {
public:
    explicit HostConnection(Descriptor socket);

    bool is_open() const { return static_cast<bool>(socket_); }
    void close() { socket_ = Descriptor(); }
    pollfd to_poll() const { return {socket_.get(), POLLIN, 0}; }

    template <class Message>
    void send(const Message& message) {
        recording::encode(outgoing_, message);
        send_waiting();
    }

    template <class Message>
    std::optional<Message> receive() {
        read_waiting();
        std::string_view rest = incoming_;
        Message message;
        if (!recording::decode(rest, message)) return std::nullopt;
        incoming_.erase(0, incoming_.size() - rest.size());
        return message;
    }

private:
    void send_waiting();
    void read_waiting();

    Descriptor socket_;
    std::string incoming_;
    std::string outgoing_;
};

}  // namespace fulcrum::collect
