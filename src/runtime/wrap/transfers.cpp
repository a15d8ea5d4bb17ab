// Hand-overs through sockets and pipes, which settle the ledger as those through memory do.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "runtime/wrap/settled.h"

namespace fulcrum::runtime {

// clang-format off
TRANSFER(read, (int f, void* data, size_t size), (f, data, size))
TRANSFER(readv, (int f, const iovec* parts, int count), (f, parts, count))
TRANSFER(recv, (int f, void* data, size_t size, int flags), (f, data, size, flags))
TRANSFER(recvfrom, (int f, void* data, size_t size, int flags, sockaddr* a, socklen_t* n), (f, data, size, flags, a, n))
TRANSFER(recvmsg, (int f, msghdr* message, int flags), (f, message, flags))

TRANSFER(write, (int f, const void* data, size_t size), (f, data, size))
TRANSFER(writev, (int f, const iovec* parts, int count), (f, parts, count))
TRANSFER(send, (int f, const void* data, size_t size, int flags), (f, data, size, flags))
TRANSFER(sendto, (int f, const void* data, size_t size, int flags, const sockaddr* a, socklen_t n),
         (f, data, size, flags, a, n))
TRANSFER(sendmsg, (int f, const msghdr* message, int flags), (f, message, flags))

SETTLED(transferring, poll, (pollfd* watched, nfds_t count, int timeout), (watched, count, timeout))
SETTLED(transferring, select, (int n, fd_set* in, fd_set* out, fd_set* other, timeval* t), (n, in, out, other, t))
SETTLED(transferring, epoll_wait, (int f, epoll_event* events, int count, int timeout), (f, events, count, timeout))
// clang-format on

}  // namespace fulcrum::runtime
