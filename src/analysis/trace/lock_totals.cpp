#include "analysis/trace/lock_totals.h"

namespace fulcrum::analysis {

using recording::Operation;
using wire::Subject;

void LockTotals::add(const Operation& operation, const Actor& actor) {
    // A program may have a lock in each of millions of objects. Those that nobody has waited for can be forgotten.
    constexpr size_t most_quiet = 100'000;
    if (states_.size() > size_after_tidying_ + most_quiet) {
        std::erase_if(
            states_, [](const auto& entry) { return entry.second.row.waits.count == 0 && entry.second.holds.empty(); });
        size_after_tidying_ = states_.size();
    }
    const Subject kind = operation.subject == Subject::read_lock ? Subject::write_lock : operation.subject;
    State& state = states_[{actor.image, operation.object, kind}];
    state.row.kind = kind;
    state.row.pid = actor.pid;
    state.row.address = operation.object;
    if (operation.gives) return give(state, operation, actor);
    wire::is_held(kind) ? take_held(state, operation, actor) : wait(state, operation, actor);
}

void LockTotals::end_hold(State& state, Hold hold, Nanos end) {
    constexpr size_t most_recent = 256;
    hold.to = std::max(end, hold.from);
    state.row.held += hold.to - hold.from;
    state.row.holders[hold.site].held.add(hold.to - hold.from);
    // The shortest go first, since they matter least to a long wait.
    if (state.recent.size() == 2 * most_recent) {
        const auto newer = state.recent.end() - most_recent / 2;
        std::ranges::nth_element(state.recent.begin(), state.recent.begin() + most_recent, newer, {},
                                 [](const Hold& one) { return one.to - one.from; });
        std::ranges::sort(state.recent.begin() + most_recent, newer, {}, &Hold::to);
        state.recent.erase(state.recent.begin(), state.recent.begin() + most_recent);
    }
    state.recent.push_back(hold);
}

void LockTotals::give(State& state, const Operation& operation, const Actor& actor) {
    auto hold = std::ranges::find(state.holds, actor.thread, &Hold::thread);
    // A spin lock or a plain mutex may be let go by another thread.
    if (hold == state.holds.end() && state.holds.size() == 1) hold = state.holds.begin();
    if (hold != state.holds.end() && --hold->depth != 0) return;
    state.last_giving = {actor.thread, actor.site, operation.end};
    if (operation.subject == Subject::barrier) state.arrived.push_back(actor.thread);
    if (hold == state.holds.end()) return;
    end_hold(state, *hold, operation.end);
    state.holds.erase(hold);
}

void LockTotals::count_wait(State& state, const Operation& operation, const Actor& actor) {
    state.row.waits.add(operation.duration);
    state.row.waiters[actor.site].add(operation.duration);
    state.row.longest_wait = std::max(state.row.longest_wait, operation.duration);
}

void LockTotals::take_held(State& state, const Operation& operation, const Actor& actor) {
    const Nanos began = saturating_sub(operation.end, operation.duration);
    const std::optional<Giving>& giving = state.last_giving;
    const bool was_handed_over = giving && giving->time > began && giving->thread != actor.thread;
    // Readers come and go without holding each other up.
    const auto is_reader = [&](const Hold& hold) { return operation.subject == Subject::read_lock && hold.reads; };
    Nanos blocked = 0;
    const auto blame = [&](const Hold& hold, Nanos to) {
        if (hold.thread == actor.thread || is_reader(hold)) return;
        const Nanos overlap = saturating_sub(to, std::max(hold.from, began));
        state.row.holders[hold.site].blocking += overlap;
        blocked += overlap + 1;
    };
    for (auto hold = state.recent.rbegin(); hold != state.recent.rend() && hold->to > began; ++hold)
        blame(*hold, hold->to);
    for (const Hold& hold : state.holds) {
        if (operation.failed) blame(hold, operation.end);
    }
    if (blocked != 0) count_wait(state, operation, actor);
    if (operation.failed) return;
    if (blocked != 0 && was_handed_over) state.row.wakes[{giving->thread, actor.thread}].add(operation.duration);
    ++state.row.uses;
    const auto own = std::ranges::find(state.holds, actor.thread, &Hold::thread);
    if (own != state.holds.end()) return static_cast<void>(++own->depth);
    // Whoever had it must have died, or let go unseen.
    if (operation.subject != Subject::read_lock) {
        for (const Hold& hold : std::exchange(state.holds, {})) end_hold(state, hold, began);
    }
    state.holds.push_back({actor.thread, actor.site, operation.end, operation.subject == Subject::read_lock});
}

void LockTotals::wait(State& state, const Operation& operation, const Actor& actor) {
    ++state.row.uses;
    std::optional<Giving> waker = state.last_giving;
    // The first to leave a barrier shows that the round is whole. It may be back before the last has left.
    if (operation.subject == Subject::barrier) {
        if (!state.released_by.contains(actor.thread) && waker) {
            for (const size_t thread : std::exchange(state.arrived, {})) state.released_by.emplace(thread, *waker);
        }
        const auto own = state.released_by.extract(actor.thread);
        waker = own ? std::optional(own.mapped()) : std::nullopt;
    }
    const bool was_woken = !operation.failed && waker && waker->thread != actor.thread &&
                           waker->time > saturating_sub(operation.end, operation.duration);
    // One that was not woken timed out, was woken by another process, or had no need to wait.
    constexpr Nanos shortest_sleep = 20 * microsecond;
    const bool was_last = operation.subject == Subject::barrier && waker && waker->thread == actor.thread;
    if (was_woken || (operation.duration >= shortest_sleep && !was_last)) count_wait(state, operation, actor);
    if (!was_woken) return;
    state.row.wakers[waker->site].add(operation.duration);
    state.row.wakes[{waker->thread, actor.thread}].add(operation.duration);
}

void LockTotals::end_recording(Nanos end, std::vector<Lock>& locks) {
    for (auto& [key, state] : states_) {
        for (const Hold& hold : state.holds) end_hold(state, hold, end);
        if (state.row.uses != 0 || state.row.waits.count != 0) locks.push_back(std::move(state.row));
    }
    states_.clear();
    size_after_tidying_ = 0;
}

}  // namespace fulcrum::analysis
