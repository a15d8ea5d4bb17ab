// Which causal target each address belongs to. The collector adds a function when it is first sampled.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <tuple>

#include "wire/basics.h"

namespace fulcrum::wire {

// Time counts for the user's own line or function, and also for library code below it that the user has named.
struct Targets {
    uint32_t own = 0;
    uint32_t library = 0;

    bool has(uint32_t target) const { return target != 0 && (target == own || target == library); }
    bool operator==(const Targets&) const = default;
};

struct ScopeRange {
    uint64_t module_key;
    uint64_t start;
    uint32_t size;
    Targets targets;

    bool operator<(const ScopeRange& other) const {
        return std::tie(module_key, start) < std::tie(other.module_key, other.start);
    }
};

// Two copies take turns, so a reader is disturbed only if it stalls across two updates, and then for one tick.
class ScopeMap {
public:
    static constexpr size_t capacity = 1 << 16;

    void publish(std::span<const ScopeRange> sorted) {
        const uint32_t spare = (current_.load(std::memory_order_relaxed) + 1) % 2;
        const size_t size = std::min(sorted.size(), capacity);
        std::copy_n(sorted.begin(), size, ranges_[spare].begin());
        sizes_[spare].store(size, std::memory_order_relaxed);
        current_.store(spare, std::memory_order_release);
    }

    Targets targets_at(uint64_t module_key, uint64_t address) const {
        const uint32_t current = current_.load(std::memory_order_acquire) % 2;
        const ScopeRange* first = ranges_[current].data();
        const ScopeRange* last = first + std::min(sizes_[current].load(std::memory_order_relaxed), capacity);
        const ScopeRange* after = std::upper_bound(first, last, ScopeRange{module_key, address, 0, {}});
        if (after == first) return {};
        const ScopeRange& range = after[-1];
        return range.module_key == module_key && address - range.start < range.size ? range.targets : Targets{};
    }

private:
    std::atomic<uint32_t> current_;
    std::array<std::atomic<size_t>, 2> sizes_;
    std::array<std::array<ScopeRange, capacity>, 2> ranges_;
};

}  // namespace fulcrum::wire
