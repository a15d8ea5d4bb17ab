#include "analysis/explain/completion.h"

namespace fulcrum::analysis::explain {
namespace {

// The step that ends the code in which `time` lies, or null if it lies in a call.
const Step* step_after_code(const Strand& strand, Nanos time) {
    const auto next = std::ranges::upper_bound(strand.loose, time, {}, &Step::began);
    return next != strand.loose.end() && next != strand.loose.begin() && std::prev(next)->ended < time ? &*next
                                                                                                       : nullptr;
}

// A sample stands for the time around it.
std::vector<Step> spins_of(const Strand& strand) {
    std::vector<Step> spins;
    const Step* open_before = nullptr;
    for (const Tick& tick : strand.ticks) {
        if (tick.kind == Tick::running) open_before = nullptr;
        const Step* next =
            tick.kind == Tick::polling && !strand.is_opaque ? step_after_code(strand, tick.time) : nullptr;
        if (next == nullptr) continue;
        const auto half = static_cast<Nanos>(tick.weight / 2);
        const Nanos end = std::min(tick.time + half, next->began - 1);
        if (std::exchange(open_before, next) == next) {
            spins.back().ended = std::max(spins.back().ended, end);
            continue;
        }
        const Nanos code_began = std::prev(std::ranges::upper_bound(strand.loose, tick.time, {}, &Step::began))->ended;
        const Nanos began =
            std::max({saturating_sub(tick.time, half), code_began, spins.empty() ? 0 : spins.back().ended});
        spins.push_back({.began = began,
                         .ended = std::max(began, end),
                         .amount = tick.code,
                         .flags = step_flag::spins,
                         .kind = StepKind::spin});
    }
    return spins;
}

bool is_in(const std::vector<Step>& spins, Nanos time) {
    const auto next = std::ranges::upper_bound(spins, time, {}, &Step::began);
    return next != spins.begin() && std::prev(next)->ended >= time;
}

}  // namespace

void add_spins(Graph& graph) {
    std::vector<std::vector<Step>> spins;
    spins.reserve(graph.strands.size());
    for (const Strand& strand : graph.strands) spins.push_back(spins_of(strand));
    if (std::ranges::all_of(spins, &std::vector<Step>::empty)) return;

    struct Work {
        Nanos time;
        uint32_t strand;
    };
    std::vector<Work> work;
    for (uint32_t strand = 0; strand < graph.strands.size(); ++strand) {
        for (const Tick& tick : graph.strands[strand].ticks) {
            if (tick.kind == Tick::running && !graph.strands[strand].is_opaque) work.push_back({tick.time, strand});
        }
    }
    std::ranges::sort(work, {}, &Work::time);

    // Synthetic steps of different strands must not pool their samples.
    const auto first_site = static_cast<uint32_t>(graph.site_codes.size());
    graph.site_codes.resize(first_site + 2 * graph.strands.size());
    std::vector<std::vector<Step>> moments(graph.strands.size());
    for (uint32_t own = 0; own < spins.size(); ++own) {
        for (Step& spin : spins[own]) {
            spin.object = graph.add_object();
            spin.site = first_site + 2 * own;
            graph.site_codes[spin.site] = spin.amount;
            // Those that were still at work as it ended, in its own process if there are any.
            constexpr Nanos longest_period = 10 * millisecond;
            constexpr size_t most_looked_at = 64;
            constexpr size_t most_causes = 4;
            const Nanos moment = saturating_sub(spin.ended, 1);
            std::array<std::set<uint32_t>, 2> causes;
            auto one = std::ranges::upper_bound(work, moment, {}, &Work::time);
            for (size_t looked = 0;
                 one != work.begin() && looked < most_looked_at && (--one)->time + longest_period > moment; ++looked) {
                const Strand& other = graph.strands[one->strand];
                std::set<uint32_t>& list = causes[other.image == graph.strands[own].image ? 0 : 1];
                if (one->strand != own && list.size() < most_causes && step_after_code(other, moment) != nullptr &&
                    !is_in(spins[one->strand], moment))
                    list.insert(one->strand);
            }
            for (const uint32_t cause : causes[causes[0].empty() ? 1 : 0])
                moments[cause].push_back({.began = moment,
                                          .ended = moment,
                                          .object = spin.object,
                                          .site = first_site + 2 * cause + 1,
                                          .kind = StepKind::moment});
        }
    }
    for (size_t strand = 0; strand < spins.size(); ++strand) {
        if (spins[strand].empty() && moments[strand].empty()) continue;
        std::deque<Step>& steps = graph.strands[strand].loose;
        steps.insert(steps.end(), spins[strand].begin(), spins[strand].end());
        steps.insert(steps.end(), moments[strand].begin(), moments[strand].end());
        std::ranges::stable_sort(steps, {}, &Step::began);
    }
}

}  // namespace fulcrum::analysis::explain
