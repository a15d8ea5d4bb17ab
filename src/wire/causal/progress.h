// Progress points, shared by name between the processes of a run.
//
// A visit only adds to a counter, as coz.h requires. The next tick or wrapper that sees the counter change stamps it
// with the time, so the collector can measure from visit to visit without watching.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <optional>

#include "wire/causal/requests.h"

namespace fulcrum::wire {

struct Stamp {
    uint64_t visits = 0;
    Nanos time = 0;
    Nanos delay = 0;  // The global delay at that time.
};

class ProgressPoint {
public:
    // Laid out as coz.h's counter: the count, then a word that it reserves.
    alignas(cache_line) std::atomic<uint64_t> visits;
    uint64_t reserved;
    // For latency, a visit ends a request. This is another such counter.
    std::atomic<uint64_t> begins;
    uint64_t also_reserved;
    InFlight in_flight;

    alignas(cache_line) std::atomic<uint64_t> name_hash;
    std::atomic<bool> named;
    // coz.h only counts, so the collector must watch how many are in flight.
    std::atomic<bool> only_counts;
    std::array<char, 240> name;
    std::array<std::atomic<uint32_t>, LatencyBuckets::count> latencies;

    uint64_t unstamped() const {
        return visits.load(std::memory_order_relaxed) - stamped_visits_.load(std::memory_order_relaxed);
    }

    void stamp(Nanos now, Nanos delay) {
        const Nanos last = stamped_time_.load(std::memory_order_relaxed);
        if (now < last + shortest_gap) return;
        uint64_t seen = writing_since_.load(std::memory_order_relaxed);
        // A writer that was killed part-way is overtaken.
        if (seen != 0 && now < seen + abandoned_after) return;
        if (!writing_since_.compare_exchange_strong(seen, now)) return;
        stamped_visits_ = visits.load(std::memory_order_relaxed);
        stamped_delay_ = delay;
        stamped_time_ = now;
        writing_since_ = 0;
    }

    // Empty while a stamp is being written.
    std::optional<Stamp> last_stamp() const {
        const Nanos time = stamped_time_;
        const Stamp stamp = {stamped_visits_, time, stamped_delay_};
        if (writing_since_ != 0 || stamped_time_ != time) return std::nullopt;
        return stamp;
    }

private:
    static constexpr Nanos shortest_gap = 20 * microsecond;
    static constexpr Nanos abandoned_after = 100 * millisecond;

    alignas(cache_line) std::atomic<Nanos> writing_since_;
    std::atomic<uint64_t> stamped_visits_;
    std::atomic<Nanos> stamped_time_;
    std::atomic<Nanos> stamped_delay_;
};

struct ProgressTable {
    static constexpr size_t capacity = 64;

    std::atomic<uint32_t> used;
    std::atomic<bool> overflowed;
    std::array<ProgressPoint, capacity> points;
    RequestStarts starts;

    size_t size() const { return std::min<size_t>(used.load(std::memory_order_relaxed), capacity); }

    ProgressPoint* find_or_add(const char* name) {
        const size_t length = std::strlen(name);
        const uint64_t hash = hash_bytes(name, length);
        for (uint32_t index = 0; index < capacity; ++index) {
            ProgressPoint& point = points[index];
            uint64_t found = 0;
            if (point.name_hash.compare_exchange_strong(found, hash)) {
                // A long name is a path and a line, and its end says the most.
                const size_t kept = std::min(length, point.name.size() - 1);
                std::memcpy(point.name.data(), name + length - kept, kept);

                point.named = true;
                ++used;
                return &point;
            }
            if (found == hash) return &point;
        }
        overflowed = true;
        return nullptr;
    }
};

}  // namespace fulcrum::wire
