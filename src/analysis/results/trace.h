// What a trace says besides its calls. Threads are indexes in Profile::threads, and sites in Trace::sites.
#pragma once

#include "analysis/results/breakdown.h"
#include "analysis/results/devices.h"
#include "wire/trace/kinds.h"

namespace fulcrum::analysis {

// A lock, or anything else on which threads wait for each other.
struct Lock {
    struct Holder {
        Tally held;
        Nanos blocking = 0;  // How long others waited meanwhile.
    };

    wire::OperationKind kind = wire::OperationKind::mutex;
    uint32_t pid = 0;
    uint64_t address = 0;
    std::string name;  // Of a static one.
    uint64_t uses = 0;
    Tally waits;
    uint64_t unfinished_waits = 0;
    Nanos longest_wait = 0;
    Nanos held = 0;
    std::map<size_t, Holder> holders;                  // By the site that took it.
    std::map<size_t, Tally> waiters;                   // By site.
    std::map<size_t, Tally> wakers;                    // By the site that signalled, posted or arrived last.
    std::map<std::pair<size_t, size_t>, Tally> wakes;  // By the thread that woke and the one that was woken.
};

// The calls of one function from one site, on one file or on the placement of memory.
struct CallUse {
    std::string file;
    std::string call;
    wire::OperationKind kind = wire::OperationKind::file_other;
    size_t site = 0;
    Tally calls;
    uint64_t bytes = 0;
    uint64_t failures = 0;
};

struct Allocations {
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t peak = 0;
    uint64_t live_count = 0;  // At the end, what was never freed.
    uint64_t live_bytes = 0;
};

struct Memory {
    Allocations all;  // Its peak is that of the one process that had the highest.
    std::map<size_t, Allocations> by_site;
    std::map<size_t, Allocations> leaks;  // By longer sites, to see through wrappers. Only what is live is filled in.
    std::vector<CallUse> placements;
};

// The waits of coroutines or greenlets that were suspended in the same chain of calls.
struct AwaitChain {
    Site chain;
    CodePlace place;  // The innermost that is the user's.
    Tally waits;
    Nanos longest = 0;
    uint64_t unfinished = 0;
};

struct Counter {
    uint64_t count = 0;
    double least = 0;
    double most = 0;
    double sum = 0;
    double last = 0;
};

struct Marks {
    uint64_t count = 0;
    Nanos first = 0;
    Nanos last = 0;
};

struct Life {
    wire::Birth birth = wire::Birth::unknown;
    std::optional<size_t> creator;
    uint32_t parent_pid = 0;
    std::string program;  // The last that it began.
    std::optional<Nanos> began;
    std::optional<Nanos> ended;
    std::optional<size_t> joiner;
};

// All runs of one OpenMP parallel region.
struct Parallel {
    Tally runs;
    uint32_t threads = 0;  // The most.
    Nanos work = 0;        // Of all threads.
    Nanos most_work = 0;   // Of each run's busiest thread.
    Nanos mean_work = 0;
    std::map<uint32_t, Nanos> excess_by_thread;

    // What sharing the work out evenly would save.
    Nanos imbalance() const { return saturating_sub(most_work, mean_work); }
};

struct KokkosUse {
    Tally uses;
    uint64_t bytes = 0;
};

struct KokkosSpace {
    uint64_t in_use = 0;
    uint64_t peak = 0;  // In any one recording.
};

struct Trace {
    uint64_t calls = 0;
    double probe_nanoseconds = 0;
    Nanos overhead = 0;  // Taken out of the times.
    Nanos dropped_before = 0;

    Breakdown regions;
    std::map<std::string, Counter> counters;
    std::map<std::string, Marks> marks;
    std::map<size_t, Life> lives;  // By thread.
    std::vector<Site> sites = {{}};
    std::map<std::string, Parallel> parallel;
    std::map<std::tuple<wire::KokkosKind, std::string, std::string>, KokkosUse> kokkos;  // By label and space.
    std::map<std::string, KokkosSpace> kokkos_spaces;
    Devices devices;
    std::vector<AwaitChain> awaits;

    // Each only if it was recorded.
    std::optional<std::vector<Lock>> locks;
    std::optional<std::vector<CallUse>> files;
    std::optional<Memory> memory;
    std::optional<Breakdown> sampled;
};

}  // namespace fulcrum::analysis
