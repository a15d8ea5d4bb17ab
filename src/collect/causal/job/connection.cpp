#include "collect/causal/job/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

namespace fulcrum::collect {
namespace {

constexpr size_t most_unhandled = 1 << 20;

}  // namespace

HostConnection::HostConnection(Descriptor socket) : socket_(std::move(socket)) {
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

void HostConnection::send_waiting() {
    const ssize_t size = ::send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (size > 0) outgoing_.erase(0, size);
    if ((size < 0 && errno != EAGAIN) || outgoing_.size() > most_unhandled) {
        close();
        outgoing_.clear();
    }
}

void HostConnection::read_waiting() {
    std::array<char, 16 * size_t{1024}> piece;
    while (is_open()) {
        const ssize_t size = recv(socket_.get(), piece.data(), piece.size(), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN) return;
        size > 0 && incoming_.size() < most_unhandled ? void(incoming_.append(piece.data(), size)) : close();
    }
}

}  // namespace fulcrum::collect
