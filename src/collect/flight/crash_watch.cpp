#include "collect/flight/crash_watch.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"

namespace fulcrum::collect {
namespace {

// As `wait` gives it. A zombie has it in /proc, and since Linux 6.15 a pidfd keeps it after that.
int ending_of(int pid, const Descriptor& pidfd) {
    if (const auto status = read_status(pid); status && status->is_zombie()) return status->ending;
    struct {
        uint64_t mask = 1 << 3;  // PIDFD_INFO_EXIT
        uint64_t cgroup = 0;
        std::array<uint32_t, 11> ids = {};
        int32_t ending = 0;
    } info;
    ioctl(pidfd.get(), _IOWR(0xff, 11, info), &info);
    return info.ending;
}

bool is_crash(int signal) {
    return std::ranges::count(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS}, signal) != 0;
}

}  // namespace

void CrashWatch::watch(int pid) {
    if (pid == last_to_end_ || pidfds_.contains(pid)) return;
    Descriptor pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    pidfds_[pid] = is_scarce(pidfd) ? Descriptor() : std::move(pidfd);
}

void CrashWatch::step(Nanos now, bool has_drained) {
    if (!has_drained) return;
    for (const auto& [pid, process] : run_.registry.processes()) watch(pid);
    std::erase_if(pidfds_, [&](const auto& one) { return !one.second && run_.registry.find(one.first) == nullptr; });
    std::vector<pollfd> ends;
    ends.reserve(pidfds_.size());
    for (const auto& [pid, pidfd] : pidfds_) ends.push_back({pidfd.get(), POLLIN, 0});
    if (poll(ends.data(), ends.size(), 0) <= 0) return;
    const pollfd* end = ends.data();
    for (auto& [pid, pidfd] : pidfds_) {
        if (end++->revents == 0) continue;
        const int ending = ending_of(pid, std::exchange(pidfd, Descriptor()));
        if (WIFSIGNALED(ending) && is_crash(WTERMSIG(ending)))
            run_.incidents.push_back(
                {Incident::crash, fmt::format("process {} crashed at {:.2f} s ({})", pid,
                                              to_seconds(now - run_.recorder.origin()), strsignal(WTERMSIG(ending)))});
    }
}

}  // namespace fulcrum::collect
