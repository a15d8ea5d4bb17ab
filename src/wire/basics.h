// Units and a hash that runtime and collector must agree on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>

#include "cpu/sizes.h"

namespace fulcrum {

// Times are nanoseconds, and instants are on CLOCK_MONOTONIC.
using Nanos = uint64_t;
constexpr Nanos microsecond = 1'000;
constexpr Nanos millisecond = 1'000'000;
constexpr Nanos second = 1'000'000'000;

constexpr uint64_t saturating_sub(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

constexpr timespec to_timespec(Nanos time) {
    return {static_cast<time_t>(time / second), static_cast<long>(time % second)};
}

constexpr Nanos from_timespec(const timespec& time) { return time.tv_sec * second + time.tv_nsec; }

// FNV-1a. Never zero, so that zero can mean "none".
inline uint64_t hash_bytes(const void* data, size_t size, uint64_t seed = 0xcbf29ce484222325) {
    for (size_t i = 0; i < size; ++i) seed = (seed ^ static_cast<const uint8_t*>(data)[i]) * 0x100000001b3;
    return seed != 0 ? seed : 1;
}

// A number below `bound` that is as good as random, from a reading of a clock.
inline uint64_t scatter(Nanos time, uint64_t bound) { return (hash_bytes(&time, sizeof time) >> 16) % bound; }

}  // namespace fulcrum
