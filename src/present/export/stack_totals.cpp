#include "present/export/stack_totals.h"

namespace fulcrum::present {

using analysis::Event;

analysis::Events StackTotals::begin_recording(const analysis::Recording& /*recording*/) {
    return {Event::samples, Event::calls, Event::device_calls, Event::allocations, Event::heap_samples};
}

StackTotals::Sums& StackTotals::sums_of(uint32_t thread, uint32_t stack) {
    constexpr size_t batch = 200'000;
    const uint64_t key = uint64_t{thread} << 32 | stack;
    auto& [known, sums] = recent_[stack % recent_.size()];
    if (sums != nullptr && known == key) return *sums;
    if (sums_.size() > batch) forget_stacks();
    known = key;
    sums = &sums_[key];
    return *sums;
}

void StackTotals::sample(const analysis::Sample& sample) {
    Sums& sums = sums_of(sample.thread, sample.stack);
    (sample.is_running() ? sums.running : sums.waiting) += sample.weight;
    sums.samples += sample.is_running() ? 1 : 0;
}

void StackTotals::leave(const analysis::Call& call) {
    Sums& sums = sums_of(call.thread, call.stack);
    sums.calls += call.is_new ? 1 : 0;
    sums.traced += call.self();
}

void StackTotals::allocation(const analysis::Allocation& allocation) {
    using Kind = analysis::Allocation::Kind;
    if (allocation.kind == Kind::released) return;
    Sums& sums = sums_of(allocation.thread, allocation.stack);
    (allocation.kind == Kind::taken ? sums.blocks : sums.live_blocks) += allocation.blocks;
    (allocation.kind == Kind::taken ? sums.bytes : sums.live_bytes) += allocation.bytes;
}

// Each path is written out whole, so below the deepest all calls stand side by side.
void StackTotals::forget_stacks() {
    constexpr uint32_t deepest = 1024;
    const analysis::StackTree& stacks = symbols_.stacks;
    std::vector<uint32_t> depths(stacks.size());
    std::vector<uint32_t> callers(stacks.size());
    for (uint32_t stack = 1; stack < stacks.size(); ++stack) {
        const uint32_t caller = stacks[stack].caller;
        depths[stack] = depths[caller] + 1;
        callers[stack] = depths[caller] <= deepest ? caller : callers[caller];
    }
    std::map<std::tuple<uint32_t, uint32_t, uint32_t>, Sums> deep;  // By thread, caller and place.
    std::vector<uint32_t> places;
    for (const auto& [key, sums] : sums_) {
        const auto stack = static_cast<uint32_t>(key);
        if (depths[stack] > deepest && sums.calls + sums.traced != 0) {
            Sums& merged = deep[{key >> 32, callers[stack], stacks[stack].place}];
            merged.calls += sums.calls;
            merged.traced += sums.traced;
            continue;
        }
        stacks.places_of(stack, places);
        take(key >> 32, places, sums);
    }
    for (const auto& [key, sums] : deep) {
        const auto [thread, caller, place] = key;
        stacks.places_of(caller, places);
        places.push_back(place);
        take(thread, places, sums);
    }
    sums_.clear();
    recent_ = {};
}

}  // namespace fulcrum::present
