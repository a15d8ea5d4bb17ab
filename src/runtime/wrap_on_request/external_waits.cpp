// Waits on clocks, disks and peers that only causal and explain care about. Those that a trace shares are in
// transfers.cpp.
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "runtime/causal/pause_time.h"
#include "runtime/causal/timed_calls.h"
#include "runtime/memory.h"
#include "runtime/wrap/descriptors.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {

namespace {

// The whole of the sleep is over by then.
auto interrupted_with(int code, timespec* left) {
    return [=](int& result) {
        if (is_readable(left)) *left = {};
        result = code;
        errno = code < 0 ? EINTR : errno;
    };
}

int descriptor_of(int descriptor) { return descriptor; }
int descriptor_of(const FILE* stream) { return stream != nullptr ? stream->_fileno : -1; }

template <class Call>
auto opening_file(Call call, Site site = FULCRUM_SITE) {
    if (explains()) {
        CallStep step(StepKind::disk, site);
        const auto result = call();
        end_opening(step, descriptor_of(result));
        return result;
    }
    if (process.causal == nullptr) return call();
    TimedCall timed(Waker::either, TimedCall::no_descriptor, site);
    timed.opens();
    const auto result = call();
    timed.opened(descriptor_of(result));
    timed.pay_asleep();
    timed.finish();
    return result;
}

template <class Call, class ChildOf>
auto reaping(Call call, ChildOf child_of, Site site = FULCRUM_SITE) {
    return explains() ? explain_reaping(call, child_of, site) : blocking(call, site);
}

}  // namespace

FULCRUM_WRAP(int, nanosleep, (const timespec* length, timespec* left)) {
    return sleeping([=] { return next_nanosleep(length, left); }, interrupted_with(-1, left));
}

FULCRUM_WRAP(int, clock_nanosleep, (clockid_t clock, int flags, const timespec* time, timespec* left)) {
    // The program's reading of that clock left the pauses out, and the kernel's does not.
    timespec later = {};
    if (clock == CLOCK_PROCESS_CPUTIME_ID && (flags & TIMER_ABSTIME) != 0 && paused_in_process != 0 &&
        is_readable(time) && time->tv_sec >= 0 && time->tv_sec < INT32_MAX &&
        static_cast<Nanos>(time->tv_nsec) < second)
        time = &(later = to_timespec(from_timespec(*time) + paused_in_process));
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

#define USES(kind, result, name, parameters, arguments)                                \
    FULCRUM_WRAP(result, name, parameters) {                                           \
        return transferring(StepKind::kind, f, [=] { return next_##name arguments; }); \
    }

// The mode of open is passed on whether or not the caller gave one, as libc's own does with its register.
#define OPENS(result, name, parameters, arguments)                  \
    FULCRUM_WRAP(result, name, parameters) {                        \
        return opening_file([=] { return next_##name arguments; }); \
    }

#define AWAITS_CHILD(name, parameters, arguments)                                                 \
    FULCRUM_WRAP(pid_t, name, parameters) {                                                       \
        return reaping([=] { return next_##name arguments; }, [](pid_t child) { return child; }); \
    }

// clang-format off
OPENS(int, open, (const char* path, int flags, mode_t mode), (path, flags, mode))
OPENS(int, open64, (const char* path, int flags, mode_t mode), (path, flags, mode))
OPENS(int, __open_2, (const char* path, int flags), (path, flags))
OPENS(int, __open64_2, (const char* path, int flags), (path, flags))
OPENS(int, openat, (int folder, const char* path, int flags, mode_t mode), (folder, path, flags, mode))
OPENS(int, openat64, (int folder, const char* path, int flags, mode_t mode), (folder, path, flags, mode))
OPENS(int, creat, (const char* path, mode_t mode), (path, mode))
OPENS(FILE*, fopen, (const char* path, const char* mode), (path, mode))
OPENS(FILE*, fopen64, (const char* path, const char* mode), (path, mode))

AWAITS_CHILD(wait, (int* status), (status))
AWAITS_CHILD(waitpid, (pid_t pid, int* status, int options), (pid, status, options))
AWAITS_CHILD(wait3, (int* status, int options, rusage* usage), (status, options, usage))
AWAITS_CHILD(wait4, (pid_t pid, int* status, int options, rusage* usage), (pid, status, options, usage))

USES(disk, int, fsync, (int f), (f))
USES(disk, int, fdatasync, (int f), (f))
USES(disk, int, sync_file_range, (int f, off_t at, off_t size, unsigned flags), (f, at, size, flags))
USES(read, ssize_t, pread, (int f, void* data, size_t size, off_t at), (f, data, size, at))
USES(read, ssize_t, pread64, (int f, void* data, size_t size, off_t at), (f, data, size, at))
USES(read, ssize_t, preadv, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
USES(read, ssize_t, preadv64, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
USES(write, ssize_t, pwrite, (int f, const void* data, size_t size, off_t at), (f, data, size, at))
USES(write, ssize_t, pwrite64, (int f, const void* data, size_t size, off_t at), (f, data, size, at))
USES(write, ssize_t, pwritev, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
USES(write, ssize_t, pwritev64, (int f, const iovec* parts, int count, off_t at), (f, parts, count, at))
USES(write, ssize_t, sendfile, (int f, int from, off_t* at, size_t size), (f, from, at, size))
USES(write, ssize_t, sendfile64, (int f, int from, off_t* at, size_t size), (f, from, at, size))
USES(accept, int, accept, (int f, sockaddr* a, socklen_t* n), (f, a, n))
USES(accept, int, accept4, (int f, sockaddr* a, socklen_t* n, int flags), (f, a, n, flags))

// What _FORTIFY_SOURCE turns calls into.
USES(read, ssize_t, __read_chk, (int f, void* data, size_t size, size_t room), (f, data, size, room))
USES(read, ssize_t, __pread_chk, (int f, void* data, size_t size, off_t at, size_t room), (f, data, size, at, room))
USES(read, ssize_t, __pread64_chk, (int f, void* data, size_t size, off_t at, size_t room), (f, data, size, at, room))
// clang-format on

FULCRUM_WRAP(ssize_t, __recv_chk, (int f, void* data, size_t size, size_t room, int flags)) {
    return transferring(kind_of_receive(flags), f, [=] { return next___recv_chk(f, data, size, room, flags); });
}

FULCRUM_WRAP(int, __poll_chk, (pollfd * watched, nfds_t count, int timeout, size_t room)) {
    return polling_for(timeout, [=](int time) { return next___poll_chk(watched, count, time, room); });
}

FULCRUM_WRAP(int, waitid, (idtype_t kind, id_t id, siginfo_t* info, int options)) {
    return reaping([=] { return next_waitid(kind, id, info, options); },
                   [=](int result) { return result == 0 && info != nullptr ? info->si_pid : 0; });
}

// libc waits for the child behind the other wrappers' backs.
FULCRUM_WRAP(int, pclose, (FILE * stream)) {
    const auto call = [=] { return next_pclose(stream); };
    if (!explains()) return call();
    const int descriptor = descriptor_of(stream);
    before_close(descriptor, FULCRUM_SITE);
    const int result = explain_call(StepKind::reap, call, FULCRUM_SITE);
    forget_descriptor(descriptor);
    return result;
}

FULCRUM_WRAP(int, socketpair, (int domain, int type, int protocol, int* ends)) {
    const int result = next_socketpair(domain, type, protocol, ends);
    if (result == 0 && explains()) note_socket_pair(ends, FULCRUM_SITE);
    return result;
}

FULCRUM_WRAP(int, eventfd_read, (int f, uint64_t* value)) {
    const auto call = [=] { return next_eventfd_read(f, value) == 0 ? 1 : -1; };
    return std::min(transferring(StepKind::read, f, call), 0);
}

FULCRUM_WRAP(int, eventfd_write, (int f, uint64_t value)) {
    const auto call = [=] { return next_eventfd_write(f, value) == 0 ? 1 : -1; };
    return std::min(transferring(StepKind::write, f, call), 0);
}

FULCRUM_WRAP(int, connect, (int f, const sockaddr* address, socklen_t size)) {
    if (explains()) {
        CallStep step(StepKind::connect, FULCRUM_SITE);
        const int result = next_connect(f, address, size);
        end_connecting(step, f, address, size, result);
        return result;
    }
    const int result = waiting_on(Waker::either, [=] { return next_connect(f, address, size); });
    forget_channel(f);
    // The other end may wait for this one before it has sent anything, and must know that it is of the run.
    if (process.causal != nullptr && recording()) waker_of(f, 0);
    return result;
}

}  // namespace fulcrum::runtime
