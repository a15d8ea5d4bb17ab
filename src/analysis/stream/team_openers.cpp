#include "analysis/stream/team_openers.h"

#include "base/source_paths.h"

namespace fulcrum::analysis {

TeamOpeners::TeamOpeners(Recording& recording) : catalog_(recording.catalog()) {
    const auto is_openmp = [](const auto& module) { return is_openmp_library(file_name(module.second.path)); };
    if (std::ranges::none_of(catalog_.modules.all(), is_openmp)) return;
    kinds_.edit(0) = Kind::language;
    for (const auto& module : catalog_.modules.all()) {
        kinds_.edit(module.first) = is_openmp(module)                        ? Kind::openmp
                                    : is_runtime_library(module.second.path) ? Kind::language
                                                                             : Kind::other;
    }
    struct Node {
        recording::Id caller = 0;
        recording::Id frame = 0;
        TeamState state = {};
    };
    constexpr size_t most_changes = 10'000;
    std::vector<Node> nodes(1);
    recording.preview_samples([&](const recording::AnyRecord& record) {
        if (std::holds_alternative<recording::ForgetStacks>(record)) nodes.resize(1);
        if (const auto* node = std::get_if<recording::StackNode>(&record)) {
            const recording::Id caller = node->caller < nodes.size() ? node->caller : 0;
            nodes.push_back({caller, node->frame, after(nodes[caller].state, nodes.size(), node->frame)});
        }
        const auto* sample = std::get_if<recording::Sample>(&record);
        const TeamState state =
            sample != nullptr && sample->stack < nodes.size() ? nodes[sample->stack].state : TeamState();
        if (state.stage != TeamState::region || state.is_worker) return;
        std::vector<recording::Id> frames;
        for (recording::Id at = nodes[state.region_node].caller; at != 0; at = nodes[at].caller)
            frames.push_back(nodes[at].frame);
        std::ranges::reverse(frames);
        const auto* stack = &*stacks_.insert(std::move(frames)).first;
        auto& openers = openers_[region_of(sample->thread, nodes[state.region_node].frame)];
        if (openers.size() < most_changes && (openers.empty() || openers.rbegin()->second != stack))
            openers[sample->time] = stack;
    });
}

TeamState TeamOpeners::after(TeamState caller, recording::Id node, recording::Id frame) const {
    if (kinds_.all().empty() || caller.stage == TeamState::region) return caller;
    const Kind kind = kinds_[catalog_.frames[frame].module];
    if (kind == Kind::language) return caller;
    if (kind == Kind::openmp) return {TeamState::runtime, caller.is_worker || caller.stage == TeamState::thread_start};
    return caller.stage == TeamState::runtime ? TeamState{TeamState::region, caller.is_worker, node}
                                              : TeamState{TeamState::program};
}

TeamOpeners::Region TeamOpeners::region_of(recording::Id thread, recording::Id frame) const {
    const std::vector<recording::Place>& places = catalog_.places[frame].places;
    return {catalog_.threads[thread].pid, places.empty() ? 0 : places.back().function};
}

const std::vector<recording::Id>* TeamOpeners::frames_before(recording::Id thread, recording::Id frame,
                                                             Nanos time) const {
    const auto found = openers_.find(region_of(thread, frame));
    if (found == openers_.end() || found->first.second == 0) return nullptr;
    const auto later = found->second.upper_bound(time);
    return (later != found->second.begin() ? std::prev(later) : later)->second;
}

}  // namespace fulcrum::analysis
