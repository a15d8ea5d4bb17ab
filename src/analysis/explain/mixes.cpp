#include "analysis/explain/mixes.h"

#include <tsl/robin_map.h>

#include <bit>

#include "base/files.h"

namespace fulcrum::analysis::explain {
namespace {

constexpr uint32_t enough_samples = 4;

// Segments are alike if they lie between the same two sites. From the narrowest kind of likeness to the widest: in one
// thread and of about the same length, the same in threads that play the same part, in such threads, and in any.
std::array<uint64_t, 4> classes_of(const Graph& graph, const Strand& strand, uint32_t step) {
    const Step& before = graph.steps[step - 1];
    const auto mix = [](uint64_t one, uint64_t other) { return (one ^ one >> 29) * 0x9e3779b97f4a7c15 + other; };
    const uint64_t widest = mix(mix(before.site, graph.steps[step].site), 0);
    const uint64_t of_role = mix(mix(widest, graph.steps[strand.first].site), 1);
    const uint64_t of_length = mix(mix(of_role, std::bit_width(graph.steps[step].began - before.ended) / 2), 2);
    return {mix(mix(of_length, strand.first), 3), of_length, of_role, widest};
}

struct Spread {
    size_t operator()(uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> 32; }
};

}  // namespace

uint32_t Mixes::add(Tally& tally) {
    if (tally.mix != none) return tally.mix;
    double total = 0;
    for (const auto& [code, weight] : tally.by_code) total += weight;
    for (const auto& [code, weight] : tally.by_code) parts_.push_back({code, static_cast<float>(weight / total)});
    starts_.push_back(static_cast<uint32_t>(parts_.size()));
    samples_.push_back(tally.samples);
    return tally.mix = size() - 1;
}

Mixes::Mixes(Graph& graph) : graph_(graph), before_(graph.steps.size(), none) {
    for (const Strand& strand : graph.strands) {
        if (strand.is_opaque && !strand.command.empty())
            before_[strand.end - 1] = graph.codes.labelled("[" + file_name(strand.command.front()) + "]");
    }
    for (uint32_t code = 0; code < graph.codes.all().size(); ++code) {
        Tally alone = {{{code, 1}}};
        add(alone);
    }

    tsl::robin_map<uint64_t, uint32_t, Spread> classes;
    std::deque<Tally> tallies;
    std::unordered_map<uint32_t, Tally> by_role;
    for (const Strand& strand : graph.strands) {
        auto tick = strand.ticks.begin();
        for (uint32_t step = strand.first + 1; step < strand.end && tick != strand.ticks.end(); ++step) {
            const Nanos from = graph.steps[step - 1].ended;
            Tally own;
            for (; tick != strand.ticks.end() && tick->time <= graph.steps[step].began; ++tick) {
                if (tick->time <= from || tick->weight <= 0) continue;
                if (tick->kind >= Tick::blocked) blocked_[step] = *tick;
                // Time that found no caller may have passed before this segment.
                const bool is_inside =
                    tick->kind == Tick::stackless && tick->weight <= static_cast<float>(tick->time - from);
                if (tick->kind != Tick::running && !is_inside) continue;
                own.by_code[tick->code] += tick->weight;
                ++own.samples;
            }
            if (own.samples >= enough_samples) before_[step] = add(own);
            if (own.samples == 0 || before_[step] != none) continue;
            for (const uint64_t key : classes_of(graph, strand, step)) {
                const auto [entry, added] = classes.try_emplace(key, tallies.size());
                (added ? tallies.emplace_back() : tallies[entry->second]).add(own);
            }
            by_role[graph.steps[strand.first].site].add(own);
        }
    }

    for (const Strand& strand : graph.strands) {
        for (uint32_t step = strand.first + 1; step < strand.end; ++step) {
            if (before_[step] != none) continue;
            Tally* best = nullptr;
            for (const uint64_t key : classes_of(graph, strand, step)) {
                const auto found = classes.find(key);
                if (found != classes.end()) best = &tallies[found->second];
                if (best != nullptr && best->samples >= enough_samples) break;
            }
            // With no sample at all, the function that made the call at one end is the best guess.
            const uint32_t at_end = graph.site_codes[graph.steps[step].site];
            const uint32_t caller = at_end != 0 ? at_end : graph.site_codes[graph.steps[step - 1].site];
            if (const auto role = by_role.find(graph.steps[strand.first].site);
                best == nullptr && caller == 0 && role != by_role.end())
                best = &role->second;
            before_[step] = best != nullptr ? add(*best) : caller;
        }
    }
}

uint32_t Mixes::in_call(uint32_t step) const {
    const Step& call = graph_.steps[step];
    if (call.kind == StepKind::began || (call.kind == StepKind::sleep && call.has(in_set_up))) return Codes::start_up;
    if (call.kind == StepKind::joining_run) return Codes::profiler;
    if (call.length() >= millisecond) {
        const auto own = graph_.wait_codes.lower_bound({call.site, call.ended - microsecond});
        if (own != graph_.wait_codes.end() && own->first <= std::pair(call.site, call.ended + microsecond))
            return own->second;
    }
    const uint32_t code = graph_.site_codes[call.site];
    return code != 0 ? code : before_[step];
}

const Tick* Mixes::blocked_before(uint32_t step) const {
    const auto found = blocked_.find(step);
    return found != blocked_.end() ? &found->second : nullptr;
}

}  // namespace fulcrum::analysis::explain
