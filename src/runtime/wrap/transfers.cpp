// Hand-overs through sockets and pipes, which settle the ledger as those through memory do.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "runtime/causal/selecting.h"
#include "runtime/trace/files.h"
#include "runtime/wrap/settled.h"

namespace fulcrum::runtime {

#define TRANSFER_AS(step, kind, name, parameters, arguments)                                  \
    FULCRUM_WRAP(ssize_t, name, parameters) {                                                 \
        const auto transfer = [=, site = FULCRUM_SITE] {                                      \
            return transferring(                                                              \
                step, f, [=] { return next_##name arguments; }, site);                        \
        };                                                                                    \
        return using_file(wire::OperationKind::file_##kind, #name, f, transfer, bytes_moved); \
    }
#define TRANSFER(kind, ...) TRANSFER_AS(StepKind::kind, kind, __VA_ARGS__)
#define RECEIVE(...) TRANSFER_AS(kind_of_receive(flags), read, __VA_ARGS__)

// clang-format off
TRANSFER(read, read, (int f, void* data, size_t size), (f, data, size))
TRANSFER(read, readv, (int f, const iovec* parts, int count), (f, parts, count))
RECEIVE(recv, (int f, void* data, size_t size, int flags), (f, data, size, flags))
RECEIVE(recvfrom, (int f, void* data, size_t size, int flags, sockaddr* a, socklen_t* n),
        (f, data, size, flags, a, n))
RECEIVE(recvmsg, (int f, msghdr* message, int flags), (f, message, flags))

TRANSFER(write, write, (int f, const void* data, size_t size), (f, data, size))
TRANSFER(write, writev, (int f, const iovec* parts, int count), (f, parts, count))
TRANSFER(write, send, (int f, const void* data, size_t size, int flags), (f, data, size, flags))
TRANSFER(write, sendto, (int f, const void* data, size_t size, int flags, const sockaddr* a, socklen_t n),
         (f, data, size, flags, a, n))
TRANSFER(write, sendmsg, (int f, const msghdr* message, int flags), (f, message, flags))
// clang-format on

FULCRUM_WRAP(int, poll, (pollfd * watched, nfds_t count, int timeout)) {
    return polling_for(timeout, [=](int time) { return next_poll(watched, count, time); });
}

FULCRUM_WRAP(int, epoll_wait, (int poller, epoll_event* events, int count, int timeout)) {
    return polling_for(timeout, [=](int time) { return next_epoll_wait(poller, events, count, time); });
}

FULCRUM_WRAP(int, select, (int count, fd_set* in, fd_set* out, fd_set* other, timeval* timeout)) {
    const auto wait = [=](const timespec* more) {
        if (more == nullptr) return next_select(count, in, out, other, timeout);
        timeval length = {more->tv_sec, more->tv_nsec / 1000};
        return next_select(count, in, out, other, &length);
    };
    return selecting(count, {in, out, other}, timeout != nullptr, wait);
}

}  // namespace fulcrum::runtime
