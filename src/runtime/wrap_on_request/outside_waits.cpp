// Waits on clocks, disks and peers that only a causal run cares about. Those that a trace shares are in transfers.cpp.
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/causal/timed_calls.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {

namespace {

// The whole of the sleep is over by then.
auto interrupted_with(int code, timespec* left) {
    return [=](int& result) {
        if (left != nullptr) *left = {};
        result = code;
        errno = code < 0 ? EINTR : errno;
    };
}

}  // namespace

FULCRUM_WRAP(int, nanosleep, (const timespec* length, timespec* left)) {
    return sleeping([=] { return next_nanosleep(length, left); }, interrupted_with(-1, left));
}

FULCRUM_WRAP(int, clock_nanosleep, (clockid_t clock, int flags, const timespec* time, timespec* left)) {
    return sleeping([=] { return next_clock_nanosleep(clock, flags, time, left); },
                    interrupted_with(EINTR, (flags & TIMER_ABSTIME) != 0 ? nullptr : left));
}

FULCRUM_WRAP(int, thrd_sleep, (const timespec* length, timespec* left)) {
    return sleeping([=] { return next_thrd_sleep(length, left); }, interrupted_with(-1, left));
}

FULCRUM_WRAP(int, usleep, (useconds_t length)) {
    return sleeping([=] { return next_usleep(length); }, fails_with_signal);
}

FULCRUM_WRAP(unsigned, sleep, (unsigned length)) {
    return sleeping([=] { return next_sleep(length); }, never);
}

FULCRUM_WRAP(int, msync, (void* start, size_t size, int flags)) {
    return waiting_on(Waker::disk, [=] { return next_msync(start, size, flags); });
}

#define USES(result, name, parameters, arguments)                      \
    FULCRUM_WRAP(result, name, parameters) {                           \
        return transferring(f, [=] { return next_##name arguments; }); \
    }

// clang-format off
USES(int, fsync, (int f), (f))
USES(int, fdatasync, (int f), (f))
USES(int, sync_file_range, (int f, off_t at, off_t size, unsigned flags), (f, at, size, flags))
USES(ssize_t, pread, (int f, void* data, size_t size, off_t at), (f, data, size, at))
USES(ssize_t, pread64, (int f, void* data, size_t size, off_t at), (f, data, size, at))
USES(ssize_t, preadv, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
USES(ssize_t, preadv64, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
USES(ssize_t, pwrite, (int f, const void* data, size_t size, off_t at), (f, data, size, at))
USES(ssize_t, pwrite64, (int f, const void* data, size_t size, off_t at), (f, data, size, at))
USES(ssize_t, pwritev, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
USES(ssize_t, pwritev64, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
USES(ssize_t, sendfile, (int f, int from, off_t* at, size_t size), (f, from, at, size))
USES(ssize_t, sendfile64, (int f, int from, off_t* at, size_t size), (f, from, at, size))
USES(int, accept, (int f, sockaddr* a, socklen_t* n), (f, a, n))
USES(int, accept4, (int f, sockaddr* a, socklen_t* n, int flags), (f, a, n, flags))

// What _FORTIFY_SOURCE turns calls into.
USES(ssize_t, __read_chk, (int f, void* data, size_t size, size_t room), (f, data, size, room))
USES(ssize_t, __recv_chk, (int f, void* data, size_t size, size_t room, int flags), (f, data, size, room, flags))
USES(ssize_t, __pread_chk, (int f, void* data, size_t size, off_t at, size_t room), (f, data, size, at, room))
USES(ssize_t, __pread64_chk, (int f, void* data, size_t size, off_t at, size_t room), (f, data, size, at, room))
// clang-format on

FULCRUM_WRAP(int, __poll_chk, (pollfd * watched, nfds_t count, int timeout, size_t room)) {
    return polling_for(timeout, [=](int time) { return next___poll_chk(watched, count, time, room); });
}

FULCRUM_WRAP(int, connect, (int f, const sockaddr* address, socklen_t size)) {
    const int result = waiting_on(Waker::either, [=] { return next_connect(f, address, size); });
    forget_channel(f);
    // The other end may wait for this one before it has sent anything, and must know that it is of the run.
    if (process.causal != nullptr && recording()) waker_of(f, 0);
    return result;
}

}  // namespace fulcrum::runtime
