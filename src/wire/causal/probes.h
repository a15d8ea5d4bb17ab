// What the probes and regions of a causal run stand for.
#pragma once

#include <array>
#include <atomic>

#include "wire/basics.h"

namespace fulcrum::wire {

// Each is counted from 1, and 0 is none. A probe with neither only counts calls.
struct ProbeRole {
    uint8_t point = 0;
    uint8_t zone = 0;
};

// Code of which a thread knows when it enters and leaves: a function with probes, or a region.
struct Zone {
    uint8_t latency_point = 0;   // From 1.
    uint8_t progress_point = 0;  // That each end of it visits.
    uint32_t region_target = 0;
    std::array<char, 256> region_name = {};
};

struct ProbeTable {
    static constexpr size_t most_probes = 1 << 14;
    static constexpr size_t most_zones = 32;

    enum Modules : uint8_t { none, programs, all };
    Modules wanted_in;
    uint8_t regions;  // They are the first zones.

    std::array<Zone, most_zones> zones;
    std::array<ProbeRole, most_probes> roles;  // By the probe's id.

    alignas(cache_line) std::array<std::atomic<uint64_t>, most_zones> entries;
    std::array<std::atomic<uint64_t>, most_probes> calls;
};

}  // namespace fulcrum::wire
