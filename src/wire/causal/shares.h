// What share of each class of segment is the selected code. The collector learns it from sightings, and publishes it.
//
// A segment is what a thread does between two hand-overs. Its route is the pair of sites at its ends, and its class is
// that route in threads of one role.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <optional>
#include <span>

#include "wire/causal/forecast.h"

namespace fulcrum::wire {

constexpr uint64_t mixed(uint64_t one, uint64_t other) {
    const uint64_t word = (one * 0x9e3779b97f4a7c15 + other + 1) * 0xd6e8feb86659fd93;
    return word ^ word >> 32;
}

struct Route {
    // Ends that are not sites: wherever it ends, a wait on the outside world, outlasting its head, and in a tail.
    enum : uint64_t { anywhere, external, onward, next_tick };

    uint64_t start = 0;
    uint64_t end = anywhere;

    // What a long segment does after its head is a route of its own, from here to `next_tick`.
    static constexpr uint64_t tail_of(uint64_t start) { return mixed(start, onward); }
    auto operator<=>(const Route&) const = default;
};

// Stands for every thread that has no entry of its own.
constexpr uint64_t any_role = 0;

struct Share {
    static constexpr uint32_t whole = 1 << 12;

    uint32_t part = 0;
    Nanos length = 0;    // That such a segment usually has.
    bool waits = false;  // Most of that is a wait on the outside world.

    Nanos of(Nanos time) const { return time * part / whole; }
};

// Two copies take turns, so a reader is disturbed only if it stalls across two updates, and then for one segment.
class ShareTable {
public:
    static constexpr size_t capacity = 1 << 13;

    struct Entry {
        uint64_t role;
        Route route;
        Share share;
    };

    // An entry that finds no place is left out, and its segments are then credited by their ticks.
    void publish(uint32_t target, std::span<const Entry> entries) {
        Copy& copy = copies_[(current_.load(relaxed) + 1) % 2];
        // No larger than it need be, so that it stays in the cache.
        const size_t size = std::min(std::bit_ceil(4 * entries.size() + 1), slots);
        copy.target.store(target, relaxed);
        copy.mask.store(size - 1, relaxed);
        copy.has_roles.store(std::ranges::any_of(entries, [](const Entry& one) { return one.role != any_role; }),
                             relaxed);
        for (size_t i = 0; i < size; ++i) copy.words[i].store(0, relaxed);
        for (const auto& [role, route, share] : entries) {
            const uint64_t key = key_of(role, route);
            const uint64_t length = std::min(share.length, second) / microsecond;
            for (size_t step = 0; step < most_steps; ++step) {
                auto& word = copy.words[(key + step) % size];
                if (word.load(relaxed) != 0) continue;
                word.store(tag_of(key) << tag_shift | length << 14 | share.part << 1 | (share.waits ? 1 : 0), relaxed);
                break;
            }
        }
        current_.fetch_add(1, std::memory_order_release);
    }

    std::optional<Share> find(uint32_t target, uint64_t role, Route route) const {
        const Copy& copy = copies_[current_.load(std::memory_order_acquire) % 2];
        if (copy.target.load(relaxed) != target) return std::nullopt;
        uint64_t word = copy.has_roles.load(relaxed) ? copy.find(key_of(role, route)) : 0;
        if (word == 0) word = copy.find(key_of(any_role, route));
        if (word == 0) return std::nullopt;
        return Share{std::min(static_cast<uint32_t>(word >> 1) % (2 * Share::whole), Share::whole),
                     (word >> 14) % (1 << 20) * microsecond, (word & 1) != 0};
    }

private:
    static constexpr auto relaxed = std::memory_order_relaxed;
    static constexpr size_t slots = 2 * capacity;
    static constexpr size_t most_steps = 16;
    static constexpr unsigned tag_shift = 34;

    struct Copy {
        std::atomic<uint32_t> target;
        std::atomic<uint32_t> mask;
        std::atomic<bool> has_roles;
        std::array<std::atomic<uint64_t>, slots> words;

        uint64_t find(uint64_t key) const {
            for (size_t step = 0; step < most_steps; ++step) {
                const uint64_t word = words[((key + step) & mask.load(relaxed)) % slots].load(relaxed);
                if (word == 0 || word >> tag_shift == tag_of(key)) return word;
            }
            return 0;
        }
    };

    static uint64_t key_of(uint64_t role, Route route) { return mixed(mixed(role, route.start), route.end); }
    static uint64_t tag_of(uint64_t key) { return key >> tag_shift | 1; }

    std::atomic<uint32_t> current_;
    std::array<Copy, 2> copies_;
};

// A tick, or a look at a wait on the outside world, once the segment that it fell in has ended.
struct Sighting {
    uint64_t role = any_role;
    Route route;
    Nanos weight = 0;  // The time that it stands for.
    Nanos length = 0;  // Of its segment.
};

}  // namespace fulcrum::wire
