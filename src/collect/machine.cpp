#include "collect/machine.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <future>
#include <sstream>
#include <vector>

#include "base/clock.h"
#include "base/failure.h"
#include "collect/metrics/machine_readings.h"
#include "collect/proc.h"

namespace fulcrum::collect {
namespace {

bool kernel_is_at_least(int wanted_major, int wanted_minor) {
    utsname system = {};
    uname(&system);
    std::istringstream release(system.release);
    int major = 0;
    int minor = 0;
    char dot = 0;
    release >> major >> dot >> minor;
    return std::pair(major, minor) >= std::pair(wanted_major, wanted_minor);
}

// Later kernels look at such timers only on the way back to the program (CONFIG_POSIX_CPU_TIMERS_TASK_WORK).
bool timers_interrupt_calls() { return !kernel_is_at_least(5, 9); }

// Only trying it can tell, so a child does.
bool seccomp_kills_for_perf() {
    if (prctl(PR_GET_SECCOMP) <= 0) return false;
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return true;
    const Descriptor from_child(ends[0]);
    Descriptor to_parent(ends[1]);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        const perf_event_attr event = tick_event(second);
        syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        _exit(write(ends[1], "", 1) == 1 ? 0 : 1);
    }
    to_parent = Descriptor();
    char sign = 0;
    const bool has_survived = read(from_child.get(), &sign, 1) == 1;
    if (child > 0) waitpid(child, nullptr, 0);
    return !has_survived;
}

std::optional<double> ratio(const std::string& text) {
    double allowed = 0;
    double period = 0;
    std::istringstream in(text);
    return in >> allowed >> period && allowed > 0 && period > 0 ? std::optional(allowed / period) : std::nullopt;
}

}  // namespace

perf_event_attr software_event(uint64_t counter) {
    perf_event_attr event = {};
    event.size = PERF_ATTR_SIZE_VER5;
    event.type = PERF_TYPE_SOFTWARE;
    event.config = counter;
    event.exclude_kernel = 1;
    event.exclude_hv = 1;
    event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
    return event;
}

perf_event_attr tick_event(Nanos period) {
    perf_event_attr event = software_event(PERF_COUNT_SW_TASK_CLOCK);
    event.sample_period = period;
    event.disabled = 1;
    static const bool can_remove = kernel_is_at_least(5, 13);
    event.remove_on_exec = can_remove ? 1 : 0;
    return event;
}

Descriptor open_perf_event(const perf_event_attr& attributes, int tid, int processor, int group) {
    static const bool is_fatal = seccomp_kills_for_perf();
    if (is_fatal) {
        errno = EPERM;
        return Descriptor();
    }
    return Descriptor(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, tid, processor, group, PERF_FLAG_FD_CLOEXEC)));
}

TickSupport probe_ticks(std::optional<wire::TickSource> wanted) {
    using wire::TickSource;
    TickSupport support;
    if (wanted == TickSource::timer) return support;
    const TickSource source = timers_interrupt_calls() ? TickSource::perf_only : wanted.value_or(TickSource::perf);
    support.event = open_perf_event(tick_event(second), 0, -1);
    support.perf_error = support.event ? 0 : errno;
    if (support.event) support.source = source;
    return support;
}

Refusal explain_perf_refusal(int error) {
    const std::string level = read_line("/proc/sys/kernel/perf_event_paranoid");
    if (error == EACCES && std::strtol(level.c_str(), nullptr, 10) > 2) {
        return {"kernel.perf_event_paranoid is " + level, "sudo sysctl kernel.perf_event_paranoid=2"};
    }
    if (prctl(PR_GET_SECCOMP) > 0) {
        return {"a seccomp filter refuses perf_event_open, as containers' filters do",
                "docker run --cap-add PERFMON ..."};
    }
    if (level.empty()) return {"this kernel has no perf events", "boot a kernel built with CONFIG_PERF_EVENTS"};
    return {"perf_event_open failed: " + error_text(error), "sudo fulcrum ..."};
}

Nanos kernel_tick() {
    timespec resolution = {};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return resolution.tv_nsec;
}

uint64_t clock_identity() {
    std::error_code ignored;
    std::string marks = read_line("/proc/sys/kernel/random/boot_id");
    for (const char* space : {"/proc/self/ns/time", "/proc/self/ns/net"})
        marks += std::filesystem::read_symlink(space, ignored);
    return hash_bytes(marks.data(), marks.size());
}

bool has_scheduler_statistics() {
    const auto times = read_schedule(open_regular_file("/proc/thread-self/schedstat"));
    return times && times->slices != 0;
}

bool has_sibling_hyperthreads() { return read_line("/sys/devices/system/cpu/smt/active") == "1"; }

std::vector<uint32_t> allowed_processors(int tid) {
    // A machine may have more than the 1,024 that one cpu_set_t holds.
    std::array<cpu_set_t, 16> sets = {};
    std::vector<uint32_t> found;
    if (sched_getaffinity(tid, sizeof sets, sets.data()) != 0) return found;
    const auto count = static_cast<size_t>(CPU_COUNT_S(sizeof sets, sets.data()));
    for (uint32_t processor = 0; found.size() < count; ++processor) {
        if (CPU_ISSET_S(processor, sizeof sets, sets.data())) found.push_back(processor);
    }
    return found;
}

ProcessorUse processor_use() {
    const std::vector<uint32_t> allowed = allowed_processors(0);
    const Nanos unit = second / sysconf(_SC_CLK_TCK);
    ProcessorUse use;
    std::istringstream lines(read_file("/proc/stat").value_or(""));
    for (std::string line; std::getline(lines, line) && line.starts_with("cpu");) {
        std::istringstream fields(line.substr(3));
        size_t processor = 0;
        if (line[3] == ' ' || !(fields >> processor) || !std::ranges::binary_search(allowed, processor)) continue;
        // user, nice, system, idle, iowait, irq, softirq, steal
        uint64_t ticks = 0;
        for (const bool is_idle : {false, false, false, true, true, false, false, false}) {
            if (fields >> ticks) (is_idle ? use.idle : use.busy) += ticks * unit;
        }
        if (fields) use.stolen += ticks * unit;
    }
    return use;
}

Nanos Quota::throttled() const {
    const std::string text = read_file(folder + "/cpu.stat").value_or("");
    // The second version of cgroups, and the first.
    return sum_after(text, "throttled_usec").first * microsecond + sum_after(text, "throttled_time").first;
}

std::optional<Quota> processor_quota(int pid, size_t processors) {
    std::optional<Quota> least;
    std::istringstream groups(read_file(proc_path(pid, "cgroup")).value_or(""));
    for (std::string line; std::getline(groups, line);) {
        const bool unified = line.starts_with("0::");
        if (!unified && line.find("cpu,") == std::string::npos && line.find("cpu:") == std::string::npos) continue;
        for (std::filesystem::path group = line.substr(std::min(line.find('/'), line.size()));;
             group = group.parent_path()) {
            const std::string folder = (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu") + group.string();
            const std::optional<double> quota = ratio(unified ? read_line(folder + "/cpu.max")
                                                              : read_line(folder + "/cpu.cfs_quota_us") + " " +
                                                                    read_line(folder + "/cpu.cfs_period_us"));
            if (quota && *quota < (least ? least->processors : static_cast<double>(processors)))
                least = {*quota, folder};
            if (!group.has_relative_path()) break;
        }
    }
    return least;
}

std::optional<double> processor_quota() {
    const std::optional<Quota> quota = processor_quota(getpid(), allowed_processors(0).size());
    return quota ? std::optional(quota->processors) : std::nullopt;
}

// The kernel cuts a request down to the cpuset. A thread of its own asks, so that nothing inherits the answer.
std::vector<uint32_t> possible_processors() {
    return std::async(std::launch::async,
                      [] {
                          std::array<cpu_set_t, 16> sets = {};
                          std::memset(sets.data(), UINT8_MAX, sizeof sets);
                          sched_setaffinity(0, sizeof sets, sets.data());
                          return allowed_processors(0);
                      })
        .get();
}

uint32_t denormal_cost() {
    const auto time_of = [](double start) {
        Nanos least = UINT64_MAX;
        for (int round = 0; round < 3; ++round) {
            const volatile double one = 1;
            const volatile double first = start;
            const Nanos began = read_clock();
            double value = first;
            for (int i = 0; i < 500; ++i) value *= one;
            [[maybe_unused]] const volatile double result = value;
            least = std::min(least, read_clock() - began);
        }
        return least + 1;
    };
    return static_cast<uint32_t>(100 * time_of(1e-310) / time_of(1));
}

}  // namespace fulcrum::collect
