// How a process joins a run: one message to the collector's abstract socket, and after an exec one reply.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "wire/basics.h"

namespace fulcrum::wire {

// The value of FULCRUM_SESSION. Anyone can list the socket's name; only the run's processes know the token.
struct Ticket {
    std::array<char, 24> socket_name;
    std::array<char, 32> token;
    char terminator;
};

struct Hello {
    std::array<char, 32> token;
    int32_t pid;   // As the process sees it.
    uint32_t key;  // Given by a forked child, which has the memory already. 0 asks for a Welcome.
};

// Comes with the memory's descriptor, unless it names a System V segment.
struct Welcome {
    uint32_t key;
    int32_t segment;
    uint64_t size_to_map;
    uint64_t whole_size;
};

struct SocketAddress {
    sockaddr_un address = {AF_UNIX, {}};
    socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + sizeof(Ticket::socket_name);

    explicit SocketAddress(const Ticket& ticket) {
        std::memcpy(&address.sun_path[1], ticket.socket_name.data(), ticket.socket_name.size());
    }
};

// A Welcome with room for one descriptor, as sendmsg and recvmsg want it.
struct WelcomeMessage {
    Welcome welcome = {};
    iovec part = {&welcome, sizeof welcome};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control = {};
    msghdr header = {nullptr, 0, &part, 1, control.data(), control.size(), 0};

    WelcomeMessage() = default;
    WelcomeMessage(const WelcomeMessage&) = delete;
    WelcomeMessage& operator=(const WelcomeMessage&) = delete;
};

}  // namespace fulcrum::wire
