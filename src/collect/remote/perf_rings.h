// Sampling events on other processes, and the kernel's rings that they write to: one for each processor.
#pragma once

#include <linux/perf_event.h>
#include <poll.h>

#include <functional>
#include <span>
#include <vector>

#include "base/files.h"
#include "cpu/registers.h"
#include "wire/basics.h"

namespace fulcrum::collect {

class PerfRings {
public:
    struct Follow {
        bool descendants = false;
        bool from_exec = false;
    };

    // `event` says what to count, how often to sample it, and how much of the stack to copy.
    explicit PerfRings(const perf_event_attr& event) : event_(event) {}
    static perf_event_attr processor_time(Nanos period);
    ~PerfRings();
    PerfRings(const PerfRings&) = delete;
    PerfRings& operator=(const PerfRings&) = delete;

    // Returns 0 or an error number.
    int follow(int tid, Follow how);

    // Hands over the records made before `until`, in order of time. Later ones wait, since another processor may yet
    // write an earlier one.
    void drain(Nanos until,
               const std::function<void(const perf_event_header&, std::span<const std::byte> body, Nanos time)>& take);

    // To be woken by each sample of `processor_time`.
    void add_to_poll(std::vector<pollfd>& watched) const {
        for (const Ring& ring : rings_) watched.push_back({ring.owner.get(), POLLIN, 0});
    }

    void close_events() { events_.clear(); }
    void close_finished_events();
    // In all that it follows. Where counters had to take turns, scaled up to the whole time.
    uint64_t count() const;
    bool in_use() const { return !events_.empty(); }

private:
    struct Ring {
        int processor;
        Descriptor owner;
        perf_event_mmap_page* page;
        size_t size;
    };

    int open_rings();

    perf_event_attr event_;
    std::vector<Ring> rings_;
    std::vector<Descriptor> events_;
};

}  // namespace fulcrum::collect
