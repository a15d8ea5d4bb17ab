// What this machine allows a profiler to do, found by trying.
#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "wire/tick_source.h"

namespace fulcrum::collect {

// Counts in user mode only, and tells the time by CLOCK_MONOTONIC.
perf_event_attr software_event(uint64_t counter);
// In user mode only, so that a tick never interrupts a system call.
perf_event_attr tick_event(Nanos period);

// Fails with EPERM where a seccomp filter would kill for it.
Descriptor open_perf_event(const perf_event_attr& attributes, int tid, int processor, int group = -1);

struct TickSupport {
    wire::TickSource source = wire::TickSource::timer;
    int perf_error = 0;
    // While one perf event exists the kernel keeps its hooks on, and the program's first event need not wait for them.
    Descriptor event;
};

TickSupport probe_ticks(std::optional<wire::TickSource> wanted = std::nullopt);

// Why perf_event_open failed with `error`, and the command that would change that.
struct Refusal {
    std::string cause;
    std::string fix;
};
Refusal explain_perf_refusal(int error);

Nanos kernel_tick();
// Differs between hosts, and between containers that may have clocks of their own.
uint64_t clock_identity();
bool has_scheduler_statistics();
bool has_sibling_hyperthreads();

// In order. A tid of 0 is the calling thread. Empty if the thread has gone.
std::vector<uint32_t> allowed_processors(int tid);

// Those that this process could ask for, whatever it is bound to now.
std::vector<uint32_t> possible_processors();

// Since boot, of the processors that this process may run on. Time that the host of a virtual machine took is busy.
struct ProcessorUse {
    Nanos busy = 0;
    Nanos idle = 0;
    Nanos stolen = 0;  // That part of the busy time.
};
ProcessorUse processor_use();

// A cgroup's limit on processor time.
struct Quota {
    double processors = 0;
    std::string folder;

    // So far, summed over processors.
    Nanos throttled() const;
};
// The tightest that the process is under, if it is for fewer than `processors`.
std::optional<Quota> processor_quota(int pid, size_t processors);
// The same for this process and the processors that it may run on.
std::optional<double> processor_quota();

// Of a multiplication with a denormal operand, in percent of a usual one's time.
uint32_t denormal_cost();

}  // namespace fulcrum::collect
