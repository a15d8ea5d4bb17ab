// What a trace says of GPUs and other devices. Sites are indexes in Trace::sites.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/results/breakdown.h"
#include "wire/trace/kinds.h"

namespace fulcrum::analysis {

struct DeviceUse {
    Tally uses;
    uint64_t bytes = 0;
    uint64_t failures = 0;
    std::map<size_t, Nanos> by_site;  // From which it was launched or called.
    // Of a kernel's longest launch.
    wire::KernelShape shape;
    Nanos longest = 0;

    void add(Nanos time, uint64_t size, size_t site) {
        uses.add(time);
        bytes += size;
        by_site[site] += time;
    }
};

// Between two pieces of a device's work.
struct IdleGap {
    Nanos began = 0;
    Nanos ended = 0;
    size_t site = 0;      // Of the launch that ended it.
    CodePlace host = {};  // What the thread of that launch did for most of it.
};

struct Device {
    Nanos busy = 0;
    Nanos span = 0;  // From its first work to its last.
    uint64_t gap_count = 0;
    std::vector<IdleGap> gaps;  // The longest first, and not all.
    std::map<CodePlace, Nanos> idle_during;
};

struct Devices {
    std::map<std::string, Device> all;
    std::map<std::pair<wire::DeviceKind, std::string>, DeviceUse> work;
    std::map<std::pair<bool, std::string>, DeviceUse> calls;  // Whether it waits, and its name.
};

}  // namespace fulcrum::analysis
