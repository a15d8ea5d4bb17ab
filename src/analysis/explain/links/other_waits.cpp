// Waits that no object's rule has explained: on the outside world, for a thread that the timing points to, or unknown.
#include "analysis/explain/links/links.h"

namespace fulcrum::analysis::explain {
namespace {

bool may_wake(const Step& step) {
    switch (step.kind) {
        case StepKind::thread_ended:
        case StepKind::process_ended:
        case StepKind::exec:
        case StepKind::kill:
        case StepKind::signal:
        case StepKind::post:
        case StepKind::barrier:
        case StepKind::futex_wake:
        case StepKind::write:
        case StepKind::close:
        case StepKind::connect:
        case StepKind::team_wait:
        case StepKind::library_call:
        case StepKind::cut: return true;
        default: return false;
    }
}

Wait first_judgement(const Graph& graph, uint32_t index) {
    const Step& step = graph.steps[index];
    constexpr Nanos longest_library_call = 200 * microsecond;
    if (step.has(step_flag::unfinished | step_flag::timed_out) || step.kind == StepKind::sleep) return Wait::outside;

    if (step.has(step_flag::spins)) {
        // A call that is long only for want of a processor did not wait.
        const Nanos spent =
            step.has(step_flag::blocked) || step.ran_in < 0 ? step.length() : static_cast<Nanos>(step.ran_in);
        return spent > longest_library_call || step.kind == StepKind::spin ? Wait::unknown : Wait::no_wait;
    }
    // The parent of a spawn stands still until the child has begun its exec.
    if (!step.has(step_flag::blocked) || step.kind == StepKind::spawn || step.kind == StepKind::shell)
        return Wait::no_wait;
    if (step.kind == StepKind::disk) return Wait::outside;
    const bool is_transfer = step.kind == StepKind::read || step.kind == StepKind::write;
    const wire::ChannelKind channel = graph.objects[step.object].channel();
    if (is_transfer && !wire::is_stream(channel)) return Wait::outside;
    return Wait::unknown;
}

// The last thing that another thread did just before the wait ended.
void infer_causes(Links& links) {
    constexpr Nanos longest_wake = millisecond;
    constexpr Nanos longest_turn = 20 * millisecond;  // For a processor.
    constexpr double unlikely = 0.2;
    // Freeing a large process's memory comes before anyone hears of its end.
    constexpr Nanos longest_exit = 100 * millisecond;
    std::vector<uint32_t> waits;
    for (uint32_t index = 0; index < links.steps.size(); ++index) {
        if (links.steps[index].wait == Wait::unknown) waits.push_back(index);
    }
    if (waits.empty()) return;
    // By the beginning of each wait, the latest end so far.
    std::vector<std::pair<Nanos, Nanos>> spans;
    spans.reserve(waits.size());
    for (const uint32_t index : waits) spans.emplace_back(links.steps[index].began, links.steps[index].ended);
    std::ranges::sort(spans);
    for (size_t i = 1; i < spans.size(); ++i) spans[i].second = std::max(spans[i].second, spans[i - 1].second);
    const auto is_awaited = [&](Nanos time) {
        const auto next = std::ranges::lower_bound(spans, std::pair(time, Nanos{0}));
        return next != spans.begin() && std::prev(next)->second >= time;
    };
    Counter wakers;
    Counter exits;
    std::map<uint32_t, Counter> library_calls;  // By process.
    for (uint32_t index = 0; index < links.steps.size(); ++index) {
        if (may_wake(links.steps[index]) && is_awaited(links.steps[index].began))
            wakers.gives.push_back(links.give_at(index));
        if (links.steps[index].kind == StepKind::library_call && links.steps[index].length() >= wire::long_stretch)
            library_calls[links.graph.process_of(index)].gives.push_back(links.give_at(index));
    }
    for (const Process& process : links.graph.processes) {
        if (!process.was_killed) exits.gives.push_back(links.give_after(links.graph.last_step_of(process)));
    }
    std::ranges::stable_sort(wakers.gives, {}, &Give::time);
    for (auto& [process, calls] : library_calls) std::ranges::sort(calls.gives, {}, &Give::time);
    std::ranges::sort(exits.gives, {}, &Give::time);
    for (const uint32_t index : waits) {
        Step& step = links.steps[index];
        // That one of as many events, scattered over the wait, would have come as near to its end.
        double chance = 0;
        const auto last_of = [&](const Counter& counter, Nanos window) -> const Give* {
            const uint32_t count = counter.given_by(step.ended - 1);
            const Give* give = count != 0 ? &counter.gives[count - 1] : nullptr;
            if (give == nullptr || give->time <= step.began || give->time + window < step.ended) return nullptr;
            chance = static_cast<double>(count - counter.given_by(step.began)) *
                     static_cast<double>(step.ended - give->time) / static_cast<double>(step.length());
            return give;
        };
        const bool hears_of_exits =
            step.kind == StepKind::read || step.kind == StepKind::poll || step.kind == StepKind::signal_wait;
        const Give* give = last_of(wakers, longest_wake);
        if (const Give* late = give == nullptr ? last_of(wakers, longest_turn) : nullptr;
            late != nullptr && chance < unlikely)
            give = late;
        if (give == nullptr && hears_of_exits) give = last_of(exits, longest_exit);
        // What a library does inside a call is not seen, and it may have a thread of its own to wake.
        if (const auto calls = library_calls.find(links.graph.process_of(index));
            give == nullptr && calls != library_calls.end()) {
            give = last_of(calls->second, step.length());
            if (give != nullptr && links.steps[give->step].ended + longest_wake < step.ended) give = nullptr;
        }
        if (give == nullptr) continue;
        links.edge(*give, index);
        step.wait = chance < unlikely ? Wait::inferred : Wait::guessed;
    }
}

// Python lets go of the GIL around each wait, and takes it again.
bool is_between_tries(const Step& step) {
    return (step.kind >= StepKind::lock && step.kind <= StepKind::signal) ||
           (step.has(step_flag::failed) && !step.has(step_flag::timed_out));
}

// The wait at the same site that this one repeats, with next to no work between.
uint32_t earlier_try(const Graph& graph, uint32_t index) {
    constexpr uint32_t most_between = 48;
    const Step& step = graph.steps[index];
    for (uint32_t before = index - 1; index - before <= most_between; --before) {
        const Step& other = graph.steps[before];
        if (other.site == step.site && other.kind == step.kind)
            return (step.began - other.ended) * 10 < other.length() ? before : none;
        if (other.kind == StepKind::began || !is_between_tries(other)) break;
    }
    return none;
}

// A loop that waits with a timeout would end at once if its cause came sooner. One that sleeps might, and so might one
// that wakes others as it goes. Either may instead be keeping time.
void join_repeated_waits(Graph& graph) {
    std::vector<bool> has_woken(graph.steps.size());
    for (const Step& step : graph.steps) {
        if (step.was_woken() && step.kind == StepKind::await) has_woken[step.cause] = true;
    }
    for (auto index = static_cast<uint32_t>(graph.steps.size()); index-- > 0;) {
        Step& step = graph.steps[index];
        if (step.kind == StepKind::began || step.wait == Wait::no_wait) continue;
        const bool has_cause = step.wait < Wait::outside || step.wait == Wait::idle;
        if (graph.steps[index - 1].kind == StepKind::await && waits_again(graph, index - 1)) {
            graph.steps[index - 1].wait = has_cause ? Wait::idle : step.wait;
            continue;
        }
        const bool is_sleep = step.kind == StepKind::sleep && graph.strands.size() > 1 && !step.has(in_set_up);
        const uint32_t before = has_cause || is_sleep || step.wait == Wait::doubtful ? earlier_try(graph, index) : none;
        if (before == none || (!is_sleep && !graph.steps[before].has(step_flag::timed_out))) continue;
        const bool wakes_others =
            std::find(has_woken.begin() + before + 1, has_woken.begin() + index, true) != has_woken.begin() + index;
        graph.steps[before].wait = has_cause && !wakes_others ? Wait::idle : Wait::doubtful;
    }
}

}  // namespace

void judge_other_waits(Links& links) {
    Graph& graph = links.graph;
    for (uint32_t index = 0; index < graph.steps.size(); ++index) {
        Step& step = graph.steps[index];
        if (step.wait != Wait::no_wait || step.kind == StepKind::began) continue;
        step.wait =
            step.kind == StepKind::await && waits_again(graph, index) ? Wait::idle : first_judgement(graph, index);
    }
    infer_causes(links);
    join_repeated_waits(graph);
}

}  // namespace fulcrum::analysis::explain
