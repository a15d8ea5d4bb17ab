#include "analysis/trace/lock_totals.h"

namespace fulcrum::analysis {
namespace {

using recording::Operation;
using wire::Subject;

// Anything shorter is a try that failed, or the usual moment between a signal and an unlock.
constexpr Nanos shortest_sleep = 20 * microsecond;
// Anything shorter may only have been preempted. A longer one was held up, though by no thread that was seen.
constexpr Nanos surely_a_wait = 20 * millisecond;

constexpr uint64_t many_uses = 1000;

}  // namespace

void LockTotals::add(const Operation& operation, const Actor& actor) {
    // A program may have a lock in each of millions of objects. Those that nobody has waited for can be forgotten.
    constexpr size_t most_quiet = 100'000;

    if (states_.size() > size_after_tidying_ + most_quiet) {
        std::erase_if(states_, [](const auto& entry) {
            return entry.second.row.waits.count == 0 && entry.second.holds.empty() && entry.second.row.uses < many_uses;
        });
        size_after_tidying_ = states_.size();
    }
    const Subject kind = operation.subject == Subject::read_lock ? Subject::write_lock : operation.subject;
    State& state = states_[{actor.image, operation.object, kind}];
    state.row.kind = kind;
    state.image = actor.image;
    state.row.pid = actor.pid;
    state.row.address = operation.object;
    if (operation.gives) return give(state, operation, actor);
    state.row.unfinished_waits += operation.unfinished && counts(actor, operation.end) ? 1 : 0;
    wire::is_held(kind) ? take_held(state, operation, actor) : wait(state, operation, actor);
}

// The older half becomes one hold for each site, spread over their span. Those that are long keep their place.
void LockTotals::merge_old_holds(std::vector<Hold>& recent) {
    constexpr Nanos long_hold_share = 32;
    const auto middle = recent.begin() + static_cast<ptrdiff_t>(recent.size() / 2);
    const Nanos from = recent.front().from;
    const Nanos to = middle[-1].to;
    std::vector<Hold> merged;
    std::map<std::pair<size_t, bool>, double> by_site;
    for (auto hold = recent.begin(); hold != middle; ++hold) {
        const Nanos length = hold->to - hold->from;
        if (hold->share == 1 && length > (to - from) / long_hold_share && merged.size() < long_hold_share) {
            merged.push_back(*hold);
        } else {
            by_site[{hold->site, hold->reads}] += hold->share * static_cast<double>(length);
        }
    }
    for (const auto& [key, time] : by_site) {
        if (merged.size() < recent.size() / 4)
            merged.push_back({SIZE_MAX, key.first, from, key.second, to, 1, time / static_cast<double>(to - from + 1)});
    }
    recent.insert(recent.erase(recent.begin(), middle), merged.begin(), merged.end());
}

void LockTotals::end_hold(State& state, size_t index, Nanos end) {
    constexpr size_t most_recent = 512;
    Hold hold = state.holds[index];
    state.holds.erase(state.holds.begin() + static_cast<ptrdiff_t>(index));
    hold.to = std::max(end, hold.from);
    if (state.holds.empty() && hold.is_selected)
        state.row.held += filter_.part_of(saturating_sub(hold.to, state.held_since), hold.to);
    if (const Nanos held = filter_.part_of(hold.to - hold.from, hold.to);
        hold.is_selected && (held != 0 || filter_.has(hold.to))) {
        const Nanos until = std::min(hold.to, filter_.to);
        state.row.holders[hold.site].held.add(held);
        if (listener_)
            listener_(
                {true, state.row.kind, state.image, state.row.address, hold.thread, hold.site, until - held, until});
    }
    if (state.recent.size() == most_recent) merge_old_holds(state.recent);
    state.recent.push_back(hold);
}

void LockTotals::give(State& state, const Operation& operation, const Actor& actor) {
    if (state.overtaken.erase(actor.thread) != 0) return;
    auto hold = std::ranges::find(state.holds, actor.thread, &Hold::thread);
    // A spin lock or a plain mutex may be let go by another thread.
    if (hold == state.holds.end() && state.holds.size() == 1 && !state.holds[0].reads) hold = state.holds.begin();
    if (hold != state.holds.end() && --hold->depth != 0) return;
    state.last_giving = {actor.thread, actor.site, operation.end};
    if (operation.subject == Subject::barrier) state.arrived.push_back(actor.thread);
    if (hold != state.holds.end()) end_hold(state, hold - state.holds.begin(), operation.end);
}

void LockTotals::count_wait(State& state, Nanos waited, Nanos end, const Actor& actor,
                            const std::optional<Giving>& waker) {
    const Nanos counted = filter_.part_of(waited, end);
    if (!actor.is_selected || counted == 0) return;
    state.row.waits.add(counted);
    state.row.waiters[actor.site].add(counted);
    state.row.longest_wait = std::max(state.row.longest_wait, counted);
    if (waker) state.row.wakes[{waker->thread, actor.thread}].add(counted);
    if (waker && !wire::is_held(state.row.kind)) state.row.wakers[waker->site].add(counted);
    if (!listener_) return;
    const Nanos until = std::min(end, filter_.to);
    listener_({false, state.row.kind, state.image, state.row.address, actor.thread, actor.site,
               saturating_sub(until, counted), until, waker ? std::optional(waker->thread) : std::nullopt,
               waker ? waker->time : 0});
}

// Shares the wait out among the holds that it overlapped. False if there were none.
bool LockTotals::blame(State& state, const Operation& operation, Nanos began, Nanos waited, const Actor& actor) {
    std::map<size_t, double> overlaps;
    double sum = 0;
    const auto consider = [&](const Hold& hold, Nanos to) {
        // Readers do not hold each other up.
        if (hold.thread == actor.thread || (operation.subject == Subject::read_lock && hold.reads)) return;
        const double overlap = hold.share * static_cast<double>(saturating_sub(to, std::max(hold.from, began)) + 1);
        overlaps[hold.site] += overlap;
        sum += overlap;
    };
    for (auto hold = state.recent.rbegin(); hold != state.recent.rend() && hold->to > began; ++hold)
        consider(*hold, hold->to);
    for (size_t i = 0; i < state.holds.size() && operation.failed; ++i) consider(state.holds[i], operation.end);
    if (sum == 0 || waited == 0) return sum != 0;
    for (const auto& [site, overlap] : overlaps)
        state.row.holders[site].blocking += static_cast<Nanos>(overlap / sum * static_cast<double>(waited));
    return true;
}

void LockTotals::take_held(State& state, const Operation& operation, const Actor& actor) {
    // Whoever had it has died, has let go unseen, or tells of that only afterwards, as OpenMP's runtime does.
    const bool takes_over = !operation.failed && operation.subject != Subject::read_lock &&
                            std::ranges::count(state.holds, actor.thread, &Hold::thread) == 0;
    while (takes_over && !state.holds.empty()) {
        state.last_giving = {state.holds[0].thread, state.holds[0].site, operation.end};
        state.overtaken.insert(state.holds[0].thread);
        end_hold(state, 0, operation.end);
    }
    state.overtaken.erase(actor.thread);
    const std::optional<Giving>& giving = state.last_giving;
    const auto signalled = signalled_at_.extract(actor.thread);
    const Nanos began = signalled ? signalled.mapped() : saturating_sub(operation.end, operation.duration);
    const bool was_handed_over = giving && giving->time > began && giving->thread != actor.thread;
    const Nanos waited = !signalled ? operation.duration : was_handed_over ? giving->time - began : 0;
    if (waited >= (signalled || operation.failed ? shortest_sleep : 1)) {
        const Nanos counted = actor.is_selected ? filter_.part_of(waited, began + waited) : 0;
        const bool is_explained = blame(state, operation, began, counted, actor);
        if (!is_explained && waited >= surely_a_wait && counted != 0) state.row.holders[0].blocking += counted;
        if (is_explained || waited >= surely_a_wait)
            count_wait(state, waited, began + waited, actor,
                       is_explained && was_handed_over && !operation.failed ? giving : std::nullopt);
    }
    if (operation.failed) return;
    state.row.uses += counts(actor, operation.end) ? 1 : 0;
    const auto own = std::ranges::find(state.holds, actor.thread, &Hold::thread);
    if (own != state.holds.end()) return static_cast<void>(++own->depth);

    if (state.holds.empty()) state.held_since = operation.end;
    state.holds.push_back({actor.thread, actor.site, operation.end, operation.subject == Subject::read_lock});
    state.holds.back().is_selected = actor.is_selected;
}

void LockTotals::wait(State& state, const Operation& operation, const Actor& actor) {
    state.row.uses += counts(actor, operation.end) ? 1 : 0;
    std::optional<Giving> waker = state.last_giving;
    // The first to leave a barrier shows that the round is whole. It may be back before the last has left.
    if (operation.subject == Subject::barrier && !operation.failed) {
        if (!state.released_by.contains(actor.thread) && waker) {
            for (const size_t thread : std::exchange(state.arrived, {})) state.released_by.emplace(thread, *waker);
        }
        const auto own = state.released_by.extract(actor.thread);
        waker = own ? std::optional(own.mapped()) : std::nullopt;
    }
    const bool was_woken = !operation.failed && waker && waker->thread != actor.thread &&
                           waker->time > saturating_sub(operation.end, operation.duration);
    // One that was not woken timed out, was woken by another process, or had no need to wait.
    const bool came_last =
        operation.subject == Subject::barrier && !operation.failed && waker && waker->thread == actor.thread;
    if (was_woken || operation.duration >= (came_last ? surely_a_wait : shortest_sleep))
        count_wait(state, operation.duration, operation.end, actor, was_woken ? waker : std::nullopt);
    if (was_woken && operation.subject == Subject::condition) signalled_at_[actor.thread] = waker->time;
}

void LockTotals::end_recording(const Catalog& catalog, Nanos end, std::vector<Lock>& locks) {
    for (auto& [key, state] : states_) {
        while (!state.holds.empty()) end_hold(state, 0, end);
        if (const auto named = catalog.variables.find({std::get<recording::Id>(key), state.row.address});
            named != catalog.variables.end())
            state.row.name = named->second;
        if (state.row.uses != 0 || state.row.waits.count != 0) locks.push_back(std::move(state.row));
    }
    states_.clear();
    signalled_at_.clear();
    size_after_tidying_ = 0;
}

}  // namespace fulcrum::analysis
