// The requests between one point's begins and ends, in virtual time.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <optional>

#include "wire/basics.h"

namespace fulcrum::wire {

// Sixteen to each doubling. Recordings keep these numbers.
struct LatencyBuckets {
    static constexpr unsigned steps = 16;
    static constexpr unsigned count = 40 * steps;

    static constexpr unsigned of(Nanos time) {
        const unsigned shift = saturating_sub(std::bit_width(time), std::bit_width(steps));
        return std::min<uint64_t>(shift * uint64_t{steps} + (time >> shift), count - 1);
    }
    static constexpr Nanos start_of(unsigned bucket) {
        return bucket < steps ? bucket : Nanos{steps + bucket % steps} << (bucket / steps - 1);
    }
};

// The time that all requests have spent in flight is the sum of their ends less that of their begins, so a request
// needs no identity. The sum shares a word with the number in flight, so that the two are always read together.
class InFlight {
public:
    void begin(Nanos time) { word_.fetch_add(1 - packed(time), std::memory_order_relaxed); }
    void end(Nanos time) { word_.fetch_add(packed(time) - 1, std::memory_order_relaxed); }

    // It wraps, so only `between` two readings means anything.
    uint64_t read(Nanos time) const {
        const uint64_t word = word_.load(std::memory_order_relaxed);
        const int64_t count = static_cast<int64_t>(word << (64 - count_bits)) >> (64 - count_bits);
        return word - count + count * packed(time);
    }
    static Nanos between(uint64_t earlier, uint64_t later) {
        return std::max<int64_t>(static_cast<int64_t>(later - earlier), 0) >> count_bits << unit_bits;
    }

private:
    static constexpr unsigned count_bits = 20;
    static constexpr unsigned unit_bits = 4;
    static uint64_t packed(Nanos time) { return time >> unit_bits << count_bits; }

    std::atomic<uint64_t> word_;
};

// When each request with an id began. One that finds no place is left out of the percentiles.
class RequestStarts {
public:
    void put(uint64_t key, Nanos time) {
        for (size_t step = 0; step < most_steps; ++step) {
            Entry& entry = entries_[(key + step) % entries_.size()];
            uint64_t found = entry.key.load(std::memory_order_relaxed);
            const bool is_free = found == 0 || found == key || time > entry.began + abandoned_after;
            if (is_free && entry.key.compare_exchange_strong(found, key)) return entry.began.store(time);
        }
    }

    std::optional<Nanos> take(uint64_t key) {
        for (size_t step = 0; step < most_steps; ++step) {
            Entry& entry = entries_[(key + step) % entries_.size()];
            const Nanos began = entry.began;
            uint64_t wanted = key;
            if (entry.key == key && entry.key.compare_exchange_strong(wanted, 0)) return began;
        }
        return std::nullopt;
    }

private:
    static constexpr size_t most_steps = 16;
    static constexpr Nanos abandoned_after = 60 * second;

    struct Entry {
        std::atomic<uint64_t> key;
        std::atomic<Nanos> began;
    };
    std::array<Entry, 1 << 16> entries_;
};

}  // namespace fulcrum::wire
