#include "analysis/stream/lock_decoder.h"

#include <fmt/format.h>

namespace fulcrum::analysis {
namespace {

using recording::Operation;
using wire::OperationKind;

// Anything shorter is a try that failed, or the usual moment between a signal and an unlock.
constexpr Nanos shortest_sleep = 20 * microsecond;
// Anything shorter may only have been preempted. A longer one was held up, though by no thread that was seen.
constexpr Nanos surely_a_wait = 20 * millisecond;

constexpr uint64_t many_uses = 1000;

}  // namespace

// A program may have a lock in each of millions of objects. Those that nobody has waited for can be forgotten.
void LockDecoder::forget_quiet_objects() {
    std::erase_if(states_, [&](const auto& entry) {
        const State& state = entry.second;
        if (state.was_waited_for || !state.holds.empty() || state.object.uses >= many_uses) return false;
        decoding_.emit(Event::spans, &Sink::retire, state.object, true);
        free_numbers_.push_back(state.object.number);
        return true;
    });
    size_after_forgetting_ = states_.size();
}

LockDecoder::State& LockDecoder::state_of(const Operation& operation) {
    constexpr size_t most_quiet = 100'000;
    if (states_.size() > size_after_forgetting_ + most_quiet) forget_quiet_objects();
    const Catalog& catalog = decoding_.catalog();
    const recording::Thread& thread = catalog.threads[operation.thread];
    const OperationKind kind = operation.kind == OperationKind::read_lock ? OperationKind::write_lock : operation.kind;
    const auto [entry, added] = states_.try_emplace({thread.image, operation.object, kind});
    if (!added) return entry->second;

    if (free_numbers_.empty()) free_numbers_.push_back(static_cast<uint32_t>(states_.size() - 1));
    SyncObject& object = entry->second.object = {free_numbers_.back(), kind, thread.pid, operation.object};
    free_numbers_.pop_back();
    if (const auto named = catalog.variables.find({thread.image, object.address}); named != catalog.variables.end())
        object.name = named->second;
    object.label = object.name.empty() ? fmt::format("{:#x}", object.address) : object.name;
    return entry->second;
}

void LockDecoder::take(const Operation& operation) {
    if (!decoding_.audience.wants(Event::spans)) return;
    State& state = state_of(operation);
    const Actor actor = {decoding_.index.thread(operation.thread), decoding_.index.site(operation.site).brief,
                         decoding_.recording.has_thread(operation.thread)};
    if (operation.gives) return give(state, operation, actor);
    state.object.unfinished_waits += operation.unfinished && counts(actor, operation.end) ? 1 : 0;
    if (wire::is_held(state.object.kind)) return take_held(state, operation, actor);
    wait(state, operation, actor);
}

// The older half becomes one hold for each site, spread over their span. Those that are long keep their place.
void LockDecoder::merge_old_holds(std::vector<Hold>& recent) {
    constexpr Nanos long_hold_share = 32;
    const auto middle = recent.begin() + static_cast<ptrdiff_t>(recent.size() / 2);
    const Nanos from = recent.front().from;
    const Nanos to = middle[-1].to;
    std::vector<Hold> merged;
    std::map<std::pair<uint32_t, bool>, double> by_site;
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
            merged.push_back(
                {UINT32_MAX, key.first, from, key.second, to, 1, time / static_cast<double>(to - from + 1)});
    }
    recent.insert(recent.erase(recent.begin(), middle), merged.begin(), merged.end());
}

void LockDecoder::end_hold(State& state, size_t index, Nanos end) {
    constexpr size_t most_recent = 512;
    Hold hold = state.holds[index];
    state.holds.erase(state.holds.begin() + static_cast<ptrdiff_t>(index));
    hold.to = std::max(end, hold.from);
    if (state.holds.empty() && hold.is_selected)
        state.object.held += filter_.part_of(saturating_sub(hold.to, state.held_since), hold.to);
    if (const Nanos held = filter_.part_of(hold.to - hold.from, hold.to);
        hold.is_selected && (held != 0 || filter_.has(hold.to))) {
        const Nanos until = std::min(hold.to, filter_.to);
        decoding_.emit({Span::Kind::hold, state.object.kind, hold.thread, until - held, until, state.object.label,
                        hold.site, &state.object});
    }
    if (state.recent.size() == most_recent) merge_old_holds(state.recent);
    state.recent.push_back(hold);
}

void LockDecoder::give(State& state, const Operation& operation, const Actor& actor) {
    if (state.overtaken.erase(actor.thread) != 0) return;
    auto hold = std::ranges::find(state.holds, actor.thread, &Hold::thread);
    // A spin lock or a plain mutex may be let go by another thread.
    if (hold == state.holds.end() && state.holds.size() == 1 && !state.holds[0].reads) hold = state.holds.begin();
    if (hold != state.holds.end() && --hold->depth != 0) return;
    state.last_giving = {actor.thread, actor.site, operation.end};
    if (operation.kind == OperationKind::barrier) state.arrived.push_back(actor.thread);
    if (hold != state.holds.end()) end_hold(state, hold - state.holds.begin(), operation.end);
}

void LockDecoder::count_wait(State& state, Nanos waited, Nanos end, const Actor& actor,
                             const std::optional<Giving>& waker, std::span<const Span::Blame> blamed) {
    const Nanos counted = filter_.part_of(waited, end);
    if (!actor.is_selected || counted == 0) return;
    const Nanos until = std::max(std::min(end, filter_.to), counted);
    state.was_waited_for = true;
    decoding_.emit({Span::Kind::wait, state.object.kind, actor.thread, until - counted, until, state.object.label,
                    actor.site, &state.object, waker, blamed});
}

// Shares the wait out among the holds that it overlapped, if there were any.
std::vector<Span::Blame> LockDecoder::blame(const State& state, const Operation& operation, Nanos began, Nanos waited,
                                            const Actor& actor) {
    std::map<uint32_t, double> overlaps;
    double sum = 0;
    const auto consider = [&](const Hold& hold, Nanos to) {
        // Readers do not hold each other up.
        if (hold.thread == actor.thread || (operation.kind == OperationKind::read_lock && hold.reads)) return;
        const double overlap = hold.share * static_cast<double>(saturating_sub(to, std::max(hold.from, began)) + 1);
        overlaps[hold.site] += overlap;
        sum += overlap;
    };
    for (auto hold = state.recent.rbegin(); hold != state.recent.rend() && hold->to > began; ++hold)
        consider(*hold, hold->to);
    for (size_t i = 0; i < state.holds.size() && operation.failed; ++i) consider(state.holds[i], operation.end);
    std::vector<Span::Blame> blamed;
    if (sum == 0) return blamed;
    blamed.reserve(overlaps.size());
    for (const auto& [site, overlap] : overlaps)
        blamed.push_back({site, static_cast<Nanos>(overlap / sum * static_cast<double>(waited))});
    return blamed;
}

void LockDecoder::take_held(State& state, const Operation& operation, const Actor& actor) {
    // Whoever had it has died, has let go unseen, or tells of that only afterwards, as OpenMP's runtime does.
    const bool takes_over = !operation.failed && operation.kind != OperationKind::read_lock &&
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
        std::vector<Span::Blame> blamed = blame(state, operation, began, counted, actor);
        const bool has_waker = !blamed.empty() && was_handed_over && !operation.failed;
        if (blamed.empty() && waited >= surely_a_wait) blamed.push_back({0, counted});
        if (!blamed.empty())
            count_wait(state, waited, began + waited, actor, has_waker ? giving : std::nullopt, blamed);
    }
    if (operation.failed) return;
    state.object.uses += counts(actor, operation.end) ? 1 : 0;
    const auto own = std::ranges::find(state.holds, actor.thread, &Hold::thread);
    if (own != state.holds.end()) {
        ++own->depth;
        return;
    }

    if (state.holds.empty()) state.held_since = operation.end;
    state.holds.push_back({actor.thread, actor.site, operation.end, operation.kind == OperationKind::read_lock});
    state.holds.back().is_selected = actor.is_selected;
}

void LockDecoder::wait(State& state, const Operation& operation, const Actor& actor) {
    state.object.uses += counts(actor, operation.end) ? 1 : 0;
    std::optional<Giving> waker = state.last_giving;
    // The first to leave a barrier shows that the round is whole. It may be back before the last has left.
    if (operation.kind == OperationKind::barrier && !operation.failed) {
        if (!state.released_by.contains(actor.thread) && waker) {
            for (const uint32_t thread : std::exchange(state.arrived, {})) state.released_by.emplace(thread, *waker);
        }
        const auto own = state.released_by.extract(actor.thread);
        waker = own ? std::optional(own.mapped()) : std::nullopt;
    }
    const bool was_woken = !operation.failed && waker && waker->thread != actor.thread &&
                           waker->time > saturating_sub(operation.end, operation.duration);
    // One that was not woken timed out, was woken by another process, or had no need to wait.
    const bool came_last =
        operation.kind == OperationKind::barrier && !operation.failed && waker && waker->thread == actor.thread;
    if (was_woken || operation.duration >= (came_last ? surely_a_wait : shortest_sleep))
        count_wait(state, operation.duration, operation.end, actor, was_woken ? waker : std::nullopt);
    if (was_woken && operation.kind == OperationKind::condition) signalled_at_[actor.thread] = waker->time;
}

void LockDecoder::finish(Nanos end) {
    for (auto& [key, state] : states_) {
        while (!state.holds.empty()) end_hold(state, 0, end);
        decoding_.emit(Event::spans, &Sink::retire, state.object, false);
    }
}

}  // namespace fulcrum::analysis
