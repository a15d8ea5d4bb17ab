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

struct Work {
    Nanos time;
    uint32_t strand;
};

// By strand, the moment that the spin waited for. Those are the threads still at work as it ended, in its own process
// if there are any. With none, it is the last that worked during the spin: on a busy machine either of the two may
// have been without a processor, so that the spin's last sample came early or late.
std::map<uint32_t, Nanos> causes_of(const Graph& graph, uint32_t own, const Step& spin, std::span<const Work> work,
                                    const std::vector<std::vector<Step>>& spins) {
    constexpr Nanos longest_period = 10 * millisecond;
    constexpr Nanos longest_turn = 100 * millisecond;
    constexpr size_t most_looked_at = 64;
    constexpr size_t most_causes = 4;
    const Nanos moment = saturating_sub(spin.ended, 1);
    std::array<std::map<uint32_t, Nanos>, 3> causes;
    auto& [near, far, last] = causes;
    auto one = std::ranges::upper_bound(work, moment, {}, &Work::time);
    for (size_t looked = 0; one != work.begin() && looked < most_looked_at && (--one)->time + longest_turn > moment;
         ++looked) {
        const Strand& other = graph.strands[one->strand];
        if (one->strand == own || is_in(spins[one->strand], moment)) continue;
        const bool is_near = other.image == graph.strands[own].image;
        const bool is_at_work = step_after_code(other, moment) != nullptr;
        auto& list = is_near ? near : far;
        if (is_at_work && one->time + longest_period > moment && list.size() < most_causes) list[one->strand] = moment;
        const Step* next =
            is_near && last.empty() && one->time > spin.began ? step_after_code(other, one->time) : nullptr;
        if (next == nullptr) continue;
        const Nanos until = is_at_work ? moment : std::min(moment, next->began - 1);
        if (!is_in(spins[one->strand], until)) last[one->strand] = until;
    }
    return !near.empty() ? near : !far.empty() ? far : last;
}

}  // namespace

void add_spins(Graph& graph) {
    std::vector<std::vector<Step>> spins;
    spins.reserve(graph.strands.size());
    for (const Strand& strand : graph.strands) spins.push_back(spins_of(strand));
    if (std::ranges::all_of(spins, &std::vector<Step>::empty)) return;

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
            for (const auto& [cause, moment] : causes_of(graph, own, spin, work, spins))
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
