// Progress points, shared by name between the processes of a run.
//
// A visit only adds to a counter, as coz.h requires. The next tick or hand-over that sees the counter change logs it
// with the time, so the collector can measure from visit to visit without watching.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "wire/causal/requests.h"

namespace fulcrum::wire {

struct Stamp {
    uint64_t visits = 0;
    Nanos time = 0;
    Nanos delay = 0;  // The global delay at that time.
    uint64_t begins = 0;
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

    // In virtual time. Whoever sees a request's end also sees its begin.
    void begin_request(Nanos time) { begins.fetch_add(1, relaxed), in_flight.begin(time); }
    void end_request(Nanos time) { in_flight.end(time), visits.fetch_add(1, std::memory_order_release); }

    // The collector wants no more than one stamp in this time.
    void space_stamps(Nanos gap) { gap_.store(gap, relaxed); }

    void stamp(Nanos now, Nanos delay) {
        // The counters come second, since they may be in another processor's cache.
        if (now < stamped_at_.load(relaxed) + gap_.load(relaxed)) return;
        const Stamp last = stamp_at(stamps_made() - 1);
        if (last.visits == visits.load(relaxed) && last.begins == begins.load(relaxed)) return;
        uint64_t seen = writing_since_.load(relaxed);
        // A writer that was killed part-way is overtaken.
        if (seen != 0 && now < seen + abandoned_after) return;
        if (!writing_since_.compare_exchange_strong(seen, now, std::memory_order_acquire)) return;
        const uint64_t index = stamps_made();
        const Stamp before = stamp_at(index - 1);
        Entry& entry = log_[index % log_size];
        entry.visits.store(visits.load(std::memory_order_acquire), relaxed);
        entry.begins.store(begins.load(relaxed), relaxed);
        entry.time.store(std::max(now, before.time + 1), relaxed);
        entry.delay.store(std::max(delay, before.delay), relaxed);
        stamped_at_.store(now, relaxed);
        stamps_made_.store(index + 1, std::memory_order_release);
        writing_since_.store(0, std::memory_order_release);
    }

    // Only the last `log_size` are kept.
    static constexpr uint64_t log_size = 2048;
    uint64_t stamps_made() const { return stamps_made_.load(std::memory_order_acquire); }
    Stamp stamp_at(uint64_t index) const {
        const Entry& entry = log_[index % log_size];
        return {entry.visits.load(relaxed), entry.time.load(relaxed), entry.delay.load(relaxed),
                entry.begins.load(relaxed)};
    }

private:
    static constexpr auto relaxed = std::memory_order_relaxed;
    static constexpr Nanos abandoned_after = 100 * millisecond;

    struct Entry {
        std::atomic<uint64_t> visits;
        std::atomic<uint64_t> begins;
        std::atomic<Nanos> time;
        std::atomic<Nanos> delay;
    };

    alignas(cache_line) std::atomic<Nanos> writing_since_;
    std::atomic<Nanos> gap_;
    std::atomic<Nanos> stamped_at_;
    std::atomic<uint64_t> stamps_made_;
    std::array<Entry, log_size> log_;
};

struct ProgressTable {
    static constexpr size_t capacity = 64;

    std::atomic<uint32_t> used;
    std::atomic<bool> overflowed;
    std::array<ProgressPoint, capacity> points;
    RequestStarts starts;

    size_t size() const { return std::min<size_t>(used.load(std::memory_order_relaxed), capacity); }

    void stamp(Nanos now, Nanos delay) {
        for (size_t i = 0; i < size(); ++i) points[i].stamp(now, delay);
    }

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
