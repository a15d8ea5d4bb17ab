// A lock is a resource: in a replay it goes to whichever thread comes first, whatever the recorded order.
#include "analysis/explain/links/links.h"

namespace fulcrum::analysis::explain {
namespace {

struct Hold {
    uint32_t from;
    uint32_t to;
    bool is_shared;
};

// Of a lock that is taken again by its holder, only the outermost hold counts.
void find_holds(const Links& links, StepList list, std::vector<Hold>& holds, std::vector<CriticalSection>& sections) {
    uint32_t depth = 0;
    uint32_t strand_end = 0;
    Hold open = {};
    for (const uint32_t index : list) {
        const Step& step = links.steps[index];
        if (index >= strand_end) {
            depth = 0;
            strand_end = links.graph.strands[links.graph.strand_of(index)].end;
        }
        const bool is_lock = step.kind == StepKind::lock || step.kind == StepKind::read_lock;
        if (step.has(step_flag::unpaired) || (is_lock && step.has(step_flag::failed | step_flag::unfinished))) continue;
        if (is_lock) {
            if (depth++ != 0) continue;
            open = {index, index, step.kind == StepKind::read_lock};
            sections.push_back({index, index});
        } else if (depth != 0) {
            sections.back().unlock = index;
            if (step.kind == StepKind::unlock && --depth != 0) continue;
            holds.push_back({std::exchange(open.from, index), index, open.is_shared});
        }
    }
}

}  // namespace

std::vector<CriticalSection> link_lock(Links& links, StepList list) {
    std::vector<Hold> holds;
    std::vector<CriticalSection> sections;
    find_holds(links, list, holds, sections);
    if (links.graph.strand_of(list.front()) == links.graph.strand_of(list.back())) return sections;

    // One that is only ever held for a moment makes nobody wait who did not.
    constexpr Nanos moment = 2 * microsecond;
    const auto is_brief = [&](const Hold& hold) {
        return links.steps[hold.to].began - links.steps[hold.from].ended < moment;
    };
    if (std::ranges::all_of(holds, is_brief)) holds.clear();
    for (const Hold& hold : holds) {
        // A wait that times out keeps its length, and is without the mutex for all of it.
        links.add(hold.from, links.steps[hold.from].has(step_flag::timed_out) ? Phase::ending : Phase::taken,
                  {hold.is_shared ? Op::acquire_shared : Op::acquire, Readings::both, links.locks});
        links.add(hold.to, Phase::giving, {Op::release, Readings::both, links.locks});
    }
    links.locks += holds.empty() ? 0 : 1;

    Counter releases;
    for (const uint32_t index : list) {
        const StepKind kind = links.steps[index].kind;
        if (kind == StepKind::unlock || kind == StepKind::await) releases.gives.push_back(links.give_at(index));
    }
    std::ranges::stable_sort(releases.gives, {}, &Give::time);
    for (const uint32_t index : list) {
        const Step& step = links.steps[index];
        if ((step.kind != StepKind::lock && step.kind != StepKind::read_lock) ||
            step.has(step_flag::failed | step_flag::unfinished))
            continue;
        const uint32_t count = releases.given_by(step.ended);
        if (count == 0 || releases.gives[count - 1].time <= step.began) continue;
        const Give& release = releases.gives[count - 1];
        const bool is_modelled = std::ranges::binary_search(holds, index, {}, &Hold::from) &&
                                 std::ranges::binary_search(holds, release.step, {}, &Hold::to);
        is_modelled ? links.explain(index, release) : links.edge(release, index);
    }
    return sections;
}

}  // namespace fulcrum::analysis::explain
