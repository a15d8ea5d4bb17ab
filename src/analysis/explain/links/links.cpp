#include "analysis/explain/links/links.h"

#include <numeric>

#include "analysis/explain/large_lists.h"

namespace fulcrum::analysis::explain {
namespace {

// The steps on each object.
class StepsByObject {
public:
    explicit StepsByObject(const Graph& graph) : starts_(graph.objects.size() + 2) {
        const auto for_each_use = [&](auto visit) {
            for (uint32_t index = 0; index < graph.steps.size(); ++index) {
                const Step& step = graph.steps[index];
                if (step.object != 0) visit(step.object, index);
                if (step.kind == StepKind::await && step.other != 0) visit(step.other, index);
            }
        };
        for_each_use([&](uint32_t object, uint32_t /*step*/) { ++starts_[object + 2]; });
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        steps_.resize(starts_.back());
        for_each_use([&](uint32_t object, uint32_t step) { steps_[starts_[object + 1]++] = step; });
    }

    StepList operator[](uint32_t object) const {
        return std::span(steps_).subspan(starts_[object], starts_[object + 1] - starts_[object]);
    }

private:
    std::vector<uint32_t> starts_;
    std::vector<uint32_t> steps_;
};

void link_condition_and_mutex(Links& links, const StepsByObject& by_object, uint32_t mutex) {
    // Each condition costs a pass over the sections.
    constexpr size_t most_conditions = 8;
    std::set<uint32_t> conditions;
    for (const uint32_t step : by_object[mutex]) {
        if (links.steps[step].kind == StepKind::await) conditions.insert(links.steps[step].object);
    }
    std::vector<CriticalSection> sections = link_lock(links, by_object[mutex]);
    if (conditions.size() > most_conditions) sections.clear();
    for (const uint32_t condition : conditions) {
        std::vector<uint32_t> list;
        for (const uint32_t step : by_object[condition]) {
            if (links.steps[step].kind == StepKind::signal || links.steps[step].other == mutex) list.push_back(step);
        }
        link_condition(links, list, sections);
    }
}

// One step on each, such as a thread's end, lets the others go on.
void link_event(Links& links, StepList list, StepKind gives, StepKind takes) {
    const std::vector<uint32_t> takers = links.select(list, takes);
    if (takers.empty()) return;
    const Counter counter = links.counter_of(list, gives);
    for (const uint32_t step : takers) {
        links.need_all(step, counter);
        if (takes == StepKind::spin && links.steps[step].wait == Wait::linked) links.steps[step].wait = Wait::inferred;
    }
}

}  // namespace

std::vector<uint32_t> Links::select(StepList list, StepKind kind) const {
    std::vector<uint32_t> found;
    for (const uint32_t step : list) {
        if (steps[step].kind == kind && !steps[step].has(step_flag::failed)) found.push_back(step);
    }
    const auto end_of = [&](uint32_t step) { return steps[step].ended; };
    if (!std::ranges::is_sorted(found, {}, end_of)) std::ranges::stable_sort(found, {}, end_of);
    return found;
}

Counter Links::counter(std::vector<Give> gives, Readings readings) {
    if (!std::ranges::is_sorted(gives, {}, &Give::time)) std::ranges::stable_sort(gives, {}, &Give::time);
    for (const Give& give : gives) add(give.step, give.phase, {Op::give, readings, counters});
    return {counters++, std::move(gives)};
}

Counter Links::counter_of(StepList list, StepKind kind) {
    std::vector<Give> gives;
    for (const uint32_t step : list) {
        if (steps[step].kind == kind && !steps[step].has(step_flag::failed)) gives.push_back(give_at(step));
    }
    return counter(std::move(gives));
}

void Links::explain(uint32_t step, Give by) {
    Step& waiter = steps[step];
    if (by.step == step || by.time > waiter.ended) return;
    // A long write wakes its reader many times.
    if (steps[by.step].ended > waiter.began) waiter.wait = Wait::linked;
    if (by.time <= std::max(waiter.began, waiter.woken)) return;
    waiter.wait = Wait::linked;
    waiter.cause = by.step;
    waiter.woken = by.time;
    waiter.flags =
        steps[by.step].kind == StepKind::process_ended ? waiter.flags | woken_by_exit : waiter.flags & ~woken_by_exit;
}

void Links::need(uint32_t step, const Counter& counter, uint32_t count, Readings readings) {
    if (steps[step].has(step_flag::unfinished) || counter.gives.empty()) return;
    if (count > counter.gives.size() || (count != 0 && counter.gives[count - 1].time > steps[step].ended))
        count = counter.given_by(steps[step].ended);
    if (count == 0) return;
    add(step, Phase::taking, {Op::take, readings, counter.id, count});
    explain(step, counter.gives[count - 1]);
}

void Links::start(Give from, uint32_t to) {
    Step& step = steps[to];
    from.time = std::min(from.time, step.ended);
    edge(from, to);
    step.began = step.woken = from.time;
    step.cause = from.step;
    step.wait = Wait::linked;
}

uint32_t Links::poll_before(uint32_t step) const {
    constexpr uint32_t most_between = 64;
    for (uint32_t before = step;
         before-- > saturating_sub(step, most_between) && steps[before].kind != StepKind::began;) {
        const Step& poll = steps[before];
        if (poll.kind != StepKind::poll && poll.kind != StepKind::signal_wait) {
            // The poll was for that one.
            if (poll.kind == steps[step].kind && poll.object == steps[step].object && !poll.has(step_flag::failed))
                return none;
            continue;
        }
        if (poll.has(step_flag::timed_out)) return none;
        // One that did not wait may only have been a second look.
        if (poll.length() >= 2 * microsecond) return before;
    }
    return none;
}

void Links::need_after_poll(uint32_t step, const Counter& counter, uint32_t count, Readings readings) {
    need(step, counter, count, readings);
    const uint32_t poll = poll_before(step);
    if (poll == none) return;
    const uint32_t first = counter.given_by(steps[poll].began) + 1;
    if (first <= std::min<size_t>(count, counter.gives.size()) && counter.gives[first - 1].time <= steps[poll].ended)
        need(poll, counter, first, readings);
}

void Links::pool_if_shared(StepList takes, const Counter& counter) {
    std::map<uint32_t, std::pair<int64_t, int64_t>> by_strand;  // Takes and gives.
    for (const uint32_t step : takes) {
        if (steps[step].site != steps[takes.front()].site) return;
        ++by_strand[graph.strand_of(step)].first;
    }
    if (by_strand.size() < 2) return;
    for (const Give& give : counter.gives) {
        if (const auto taker = by_strand.find(graph.strand_of(give.step)); taker != by_strand.end())
            ++taker->second.second;
    }
    // They use it as a lock.
    const auto puts_back = [](const auto& one) {
        return one.second.second != 0 && std::abs(one.second.first - one.second.second) <= 1;
    };
    if (std::ranges::any_of(by_strand, puts_back)) return;
    uint32_t turn = 0;
    for (const uint32_t step : takes)
        add(step, Phase::choosing, {Op::next_job, Readings::usual, static_cast<uint32_t>(pool_sizes.size()), turn++});
    pool_sizes.push_back(turn);
}

Links link_steps(Graph& graph) {
    Links links(graph);
    const StepsByObject by_object(graph);
    const std::set<uint32_t> job_runners = link_processes(links);
    std::unordered_map<uint32_t, uint32_t> peers;
    std::vector<uint32_t> streams;
    for (uint32_t object = 1; object < graph.objects.size(); ++object) {
        const StepList list = by_object[object];
        if (list.empty()) continue;
        const Step& first = graph.steps[list.front()];
        switch (first.kind == StepKind::await && first.other == object ? StepKind::lock : first.kind) {
            case StepKind::thread_ended:
            case StepKind::join: link_event(links, list, StepKind::thread_ended, StepKind::join); break;
            case StepKind::spin:
            case StepKind::moment: link_event(links, list, StepKind::moment, StepKind::spin); break;
            case StepKind::lock:
            case StepKind::read_lock:
            case StepKind::unlock: link_condition_and_mutex(links, by_object, object); break;
            case StepKind::take:
            case StepKind::post: link_semaphore(links, list); break;
            case StepKind::barrier: link_barrier(links, list); break;
            case StepKind::futex_wait:
            case StepKind::futex_wake: link_futex(links, list); break;
            case StepKind::team_wait: link_team(links, list); break;
            case StepKind::connect:
            case StepKind::accept: link_listener(links, list, peers); break;
            case StepKind::read:
            case StepKind::write:
            case StepKind::close:
            case StepKind::pair:
            case StepKind::disk: streams.push_back(object); break;
            default:
                if (wire::is_effect(first.kind)) link_effects(links, list);
        }
    }
    for (const Step& step : graph.steps) {
        if (step.kind != StepKind::pair) continue;
        peers[step.object] = step.other;
        peers[step.other] = step.object;
    }
    // The channel that writes what this one reads, and reads what it writes.
    const auto other_end = [&](uint32_t object) -> uint32_t {
        if (graph.objects[object].channel() != wire::ChannelKind::socket) return object;
        return peers.contains(object) ? peers.at(object) : 0;
    };
    for (const uint32_t object : streams) {
        const bool is_stream = wire::is_stream(graph.objects[object].channel());
        link_stream(links, is_stream ? by_object[other_end(object)] : StepList(), by_object[object], job_runners);
        if (by_object[object].size() > Links::steps_in_batch) trim();
    }
    // Nothing in the run reads these.
    for (const uint32_t object : streams) {
        const auto is_read = [&](uint32_t step) { return graph.steps[step].kind == StepKind::read; };
        if (std::ranges::none_of(by_object[other_end(object)], is_read)) link_unread_stream(links, by_object[object]);
    }
    trim();
    judge_other_waits(links);
    return links;
}

}  // namespace fulcrum::analysis::explain
