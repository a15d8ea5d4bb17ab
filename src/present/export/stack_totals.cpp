#include "present/export/stack_totals.h"

namespace fulcrum::present {

void StackTotals::sample(const analysis::Sample& sample) {
    Sums& sums = sampled_[uint64_t{sample.thread} << 32 | sample.stack];
    (sample.is_running ? sums.running : sums.waiting) += sample.weight;
    sums.samples += sample.is_running ? 1 : 0;
    if (sampled_.size() > batch) forget_stacks();
}

void StackTotals::forget_stacks() {
    std::vector<uint32_t> places;
    for (const auto& [key, sums] : sampled_) {
        symbols_.places_of(static_cast<uint32_t>(key), places);
        take_(key >> 32, places, sums);
    }
    sampled_.clear();
}

// A function that calls itself stays in one node. Below the deepest path, all calls stand side by side, since each
// path is written out whole.
void StackTotals::enter(const analysis::Call& call, Nanos spent) {
    if (call.is_region) return;
    if (call.thread >= open_.size()) open_.resize(call.thread + 1);
    std::vector<uint32_t>& open = open_[call.thread];
    const uint32_t place = symbols_.functions[call.function].place;
    const uint32_t caller = open.empty() ? paths_.child_of(0, call.thread, false) : open.back();
    paths_[caller].self += spent;
    const uint32_t parent = open.size() < deepest ? caller : open[deepest - 1];
    open.push_back(!open.empty() && paths_[caller].function == place ? caller : paths_.child_of(parent, place, false));
    paths_[open.back()].calls += call.is_new ? 1 : 0;
    if (paths_.size() > most_paths_) hand_over_calls();
}

void StackTotals::leave(const analysis::Call& call, Nanos spent) {
    if (call.is_region) return;
    paths_[open_[call.thread].back()].self += spent;
    open_[call.thread].pop_back();
}

void StackTotals::allocation(const analysis::Allocation& allocation) {
    Sums& sums = allocated_[{allocation.thread, {allocation.places.begin(), allocation.places.end()}}];
    if (allocation.is_release) {
        --sums.live_blocks, sums.live_bytes -= allocation.bytes;
    } else {
        ++sums.blocks, ++sums.live_blocks, sums.bytes += allocation.bytes, sums.live_bytes += allocation.bytes;
    }
}

void StackTotals::finish() {
    hand_over_calls();
    for (const auto& [key, sums] : allocated_) take_(key.first, key.second, sums);
}

void StackTotals::hand_over_calls() {
    std::vector<uint32_t> path;
    for (uint32_t node = 1; node < paths_.size(); ++node) {
        if (paths_[node].self + paths_[node].calls == 0) continue;
        path.clear();
        for (uint32_t at = node; at != 0; at = paths_[at].parent) path.push_back(paths_[at].function);
        std::ranges::reverse(path);
        take_(path[0], std::span(path).subspan(1), {.calls = paths_[node].calls, .traced = paths_[node].self});
    }
    analysis::CallPaths kept(SIZE_MAX);
    for (uint32_t thread = 0; thread < open_.size(); ++thread) {
        uint32_t before = 0;
        uint32_t number = open_[thread].empty() ? 0 : kept.child_of(0, thread, false);
        for (size_t depth = 0; uint32_t & node : open_[thread]) {
            const uint32_t parent = depth++ < deepest ? number : open_[thread][deepest - 1];
            if (std::exchange(before, node) != node) number = kept.child_of(parent, paths_[node].function, false);
            node = number;
        }
    }
    paths_ = std::move(kept);
    most_paths_ = paths_.size() + batch;
}

}  // namespace fulcrum::present
