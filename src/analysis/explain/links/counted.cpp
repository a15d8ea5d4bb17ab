// The rules of semaphores, barriers, futexes, OpenMP's teams and MPI's messages.
#include "analysis/explain/links/links.h"

namespace fulcrum::analysis::explain {
namespace {

// The wait or the call that had the effect.
uint32_t owner_of(const Links& links, uint32_t effect) {
    const std::vector<Step>& steps = links.steps;
    uint32_t next = effect + 1;
    while (next < steps.size() && wire::is_effect(steps[next].kind) && steps[next].began == steps[effect].began) ++next;
    const bool is_owned = next < steps.size() && steps[next].began == steps[effect].began &&
                          (steps[next].kind == StepKind::team_wait || steps[next].kind == StepKind::library_call);
    return is_owned ? next : effect;
}

// Each take leaves it empty, and its own thread posts next. Returns those pairs if that is how it is used.
std::map<uint32_t, uint32_t> holds_of_semaphore(const Links& links, StepList list, size_t takes) {
    std::map<uint32_t, uint32_t> holds;
    if (links.graph.strand_of(list.front()) == links.graph.strand_of(list.back())) return holds;
    for (size_t i = 0; i + 1 < list.size(); ++i) {
        const Step& step = links.steps[list[i]];
        if (step.kind != StepKind::take || step.has(step_flag::failed | step_flag::unfinished)) continue;
        if (step.amount != 0) return {};
        if (links.steps[list[i + 1]].kind == StepKind::post &&
            links.graph.strand_of(list[i]) == links.graph.strand_of(list[i + 1]))
            holds.emplace_hint(holds.end(), list[i], list[i + 1]);
    }
    // It may have let several in at once.
    std::vector<std::pair<Nanos, Nanos>> times;
    times.reserve(holds.size());
    for (const auto& [take, post] : holds) times.emplace_back(links.steps[take].ended, links.steps[post].began);
    std::ranges::sort(times);
    const bool overlap =
        std::ranges::adjacent_find(times, [](auto one, auto next) { return next.first < one.second; }) != times.end();
    if (overlap || holds.size() * 10 < takes * 8) holds.clear();
    return holds;
}

}  // namespace

void link_semaphore(Links& links, StepList list) {
    const std::vector<uint32_t> takes = links.select(list, StepKind::take);
    const Counter posts = links.counter_of(list, StepKind::post);
    const std::map<uint32_t, uint32_t> holds = holds_of_semaphore(links, list, takes.size());
    for (const auto& [take, post] : holds) {
        links.add(take, Phase::taken, {Op::acquire, Readings::usual, links.locks});
        links.add(post, Phase::giving, {Op::release, Readings::usual, links.locks});
    }
    links.locks += holds.empty() ? 0 : 1;
    for (const uint32_t index : takes) {
        const Step& step = links.steps[index];
        // What it left behind it did not need.
        const auto needed = static_cast<uint32_t>(saturating_sub(posts.given_by(step.ended), step.amount));
        links.need(index, posts,
                   step.has(step_flag::blocked) ? std::max(needed, posts.given_by(step.began) + 1) : needed,
                   holds.contains(index) ? Readings::strict : Readings::both);
    }
    if (holds.empty()) links.pool_if_shared(takes, posts);
}

// A thread that is slow to wake ends its wait after others have come to the next, so the rounds are counted.
void link_barrier(Links& links, StepList list) {
    const Counter arrivals = links.counter_of(list, StepKind::barrier);
    for (size_t first = 0; first < arrivals.gives.size();) {
        const size_t most = std::min<size_t>(first + std::max(links.steps[arrivals.gives[first].step].amount, 1U),
                                             arrivals.gives.size());
        // If a round was not recorded whole, the next arrival comes after one of this round has left.
        size_t end = first;
        for (Nanos left = UINT64_MAX; end < most && arrivals.gives[end].time <= left; ++end)
            left = std::min(left, links.steps[arrivals.gives[end].step].ended);
        for (; first < end; ++first) links.need(arrivals.gives[first].step, arrivals, end);
    }
}

// A futex is used only when a thread really waits, so nothing shows what the waker would have waited for. At a barrier
// that is those whom it woke.
void link_futex(Links& links, StepList list) {
    const std::vector<uint32_t> waits = links.select(list, StepKind::futex_wait);
    if (waits.empty()) return;
    std::vector<Give> gives;
    // After whatever the waker needs.
    for (const uint32_t index : links.select(list, StepKind::futex_wake))
        gives.push_back({links.steps[index].began, index, Phase::taken});
    const Counter wakes = links.counter(std::move(gives));
    uint32_t used = 0;
    for (const uint32_t index : waits) {
        const Step& step = links.steps[index];
        const uint32_t before = wakes.given_by(step.began);
        const uint32_t count = std::min(std::max(before, used) + 1, wakes.given_by(step.ended));
        if (count <= before || step.has(step_flag::timed_out | step_flag::unfinished)) continue;
        used = count;
        links.need(index, wakes, count);
        const bool is_barrier = links.graph.codes[links.graph.site_codes[step.site]].is_barrier;
        links.edge(links.give_at(index), wakes.gives[count - 1].step, is_barrier ? Readings::both : Readings::strict);
    }
}

// When one thread leaves a barrier, all who are in it have been released.
void link_team(Links& links, StepList list) {
    const Counter arrivals = links.counter_of(list, StepKind::team_wait);
    std::vector<uint32_t> releases;  // How many had arrived by each.
    for (const uint32_t index : links.select(list, StepKind::team_wait)) {
        const Step& step = links.steps[index];
        const bool leaves_for_task =
            links.steps[index - 1].kind == StepKind::receive && owner_of(links, index - 1) == index;
        if (leaves_for_task || step.has(step_flag::unfinished)) continue;
        auto release = std::ranges::lower_bound(releases, arrivals.given_by(step.began));
        if (release == releases.end()) release = releases.insert(release, arrivals.given_by(step.ended));
        links.need(index, arrivals, *release);
    }
}

void link_effects(Links& links, StepList list) {
    std::vector<Give> gives;
    std::vector<uint32_t> receives;
    for (const uint32_t index : list) {
        const StepKind kind = links.steps[index].kind;
        if (kind == StepKind::send || kind == StepKind::announce) gives.push_back(links.give_at(index));
        if (kind == StepKind::receive) receives.push_back(owner_of(links, index));
    }
    const Counter counter = links.counter(std::move(gives));
    for (const uint32_t index : list) {
        if (links.steps[index].kind == StepKind::await_all) links.need_all(owner_of(links, index), counter);
    }
    std::ranges::stable_sort(receives, {}, [&](uint32_t index) { return links.steps[index].ended; });
    uint32_t count = 0;
    for (const uint32_t receive : receives) {
        count = std::min(count + 1, counter.given_by(links.steps[receive].ended));
        links.need(receive, counter, count);
        if (count == 0 || links.steps[receive].kind != StepKind::library_call) continue;
        const uint32_t send = owner_of(links, counter.gives[count - 1].step);
        // If the two did not wait for each other, their time went in copying.
        links.steps[receive].wait = Wait::linked;
        if (links.steps[send].kind == StepKind::library_call) links.steps[send].wait = Wait::linked;
        // A large message waits for its receive.
        constexpr Nanos longest_eager_send = 20 * microsecond;
        const Nanos posted = links.steps[receive].began;
        if (links.steps[send].began + longest_eager_send < posted && posted < links.steps[send].ended)
            links.edge(links.give_at(receive), send);
    }
    if (!receives.empty() && links.steps[receives.front()].kind == StepKind::team_wait)
        links.pool_if_shared(receives, counter);
}

}  // namespace fulcrum::analysis::explain
