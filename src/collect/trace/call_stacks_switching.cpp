// Which stack a thread is on, and the suspending and resuming of the calls on each.
#include "collect/trace/call_stacks.h"

namespace fulcrum::collect {
namespace {

using recording::Step;

// In place of a spell, which means nothing to the next thread that runs the call.
constexpr uint32_t whole = UINT32_MAX - 1;
constexpr uint32_t broken = UINT32_MAX;

// How far below its last known frame a probe may be and still be taken for the same coroutine's. One that is running
// may have called code with no probes, or been interrupted by a signal. Another's stack may begin just below it.
constexpr uint64_t reach_while_running = 8 * uint64_t{1024};
constexpr uint64_t reach_while_suspended = 2 * uint64_t{1024};
constexpr uint64_t room_above_first_call = 512;

}  // namespace

void CallStacks::make_current(MachineStack& stack) {
    current_ = &stack;
    usual_ = stack.bounds;
    // The signal stack may be an array on this one.
    if (&stack != &signal_ && usual_.holds(signal_.bounds.low)) usual_.high = signal_.bounds.low;
}

void CallStacks::set_signal_stack(wire::StackBounds bounds) {
    signal_.bounds = bounds;
    make_current(*current_);
}

MachineStack& CallStacks::guess_coroutine(uint64_t stack) {
    const auto above = coroutines_.upper_bound(stack);
    if (above != coroutines_.end() && above->second.guessed) {
        MachineStack& near = above->second;
        const uint64_t frame = near.calls.empty() ? 0 : functions_.frame_size(near.calls.back().id);
        if (near.bounds.low - stack <= frame + (&near == coroutine_ ? reach_while_running : reach_while_suspended)) {
            near.bounds.low = stack;
            return near;
        }
    }
    const uint64_t high =
        std::min(stack + room_above_first_call, above != coroutines_.end() ? above->second.bounds.low : UINT64_MAX);
    return coroutines_[high] = {{stack, high}, true};
}

MachineStack& CallStacks::find_stack(uint64_t stack, wire::StackBounds known) {
    if (signal_.bounds.holds(stack)) return signal_;
    // A context that was only saved may have anything for bounds.
    const bool is_plausible = known.holds(stack) && !known.holds(own_.bounds.high - 1) && !known.holds(own_.bounds.low);
    const auto found = coroutines_.upper_bound(stack);
    const bool is_there = found != coroutines_.end() && found->second.bounds.holds(stack);
    if (is_there && (!is_plausible || found->second.bounds == known)) return found->second;
    if (!is_plausible) return own_.bounds.holds(stack) ? own_ : guess_coroutine(stack);

    // Whatever had this memory before is over, unless it is this very stack, seen before its bounds were.
    MachineStack fresh = {known};
    for (auto old = coroutines_.upper_bound(known.low);
         old != coroutines_.end() && old->second.bounds.low < known.high;) {
        if (old->second.running_in != nullptr) {
            old->second.running_in->leave_coroutine();
            old = coroutines_.upper_bound(known.low);
            continue;
        }
        if (old->second.guessed) fresh.calls = std::move(old->second.calls);
        old = coroutines_.erase(old);
    }
    return coroutines_[known.high] = std::move(fresh);
}

void CallStacks::switch_to(uint64_t stack, wire::StackBounds known) {
    // Only a jump leaves a handler that has calls open.
    if (current_ == &signal_ && !signal_.bounds.holds(stack)) {
        close_below(UINT64_MAX, Step::leave);
        make_current(coroutine_ != nullptr ? *coroutine_ : own_);
    }
    MachineStack* next = &find_stack(stack, known);
    if (next->running_in != nullptr && next->running_in != this) {
        next->running_in->leave_coroutine();
        next = &find_stack(stack, known);
    }
    if (next != &signal_ && next != coroutine_) {
        leave_coroutine();
        if (next != &own_) {
            coroutine_ = next;
            next->running_in = this;
            resume_all(*next);
        }
    }
    make_current(*next);
}

void CallStacks::leave_coroutine() {
    if (coroutine_ == nullptr) return;
    if (current_ == &signal_) close_below(UINT64_MAX, Step::leave);
    MachineStack& stack = *std::exchange(coroutine_, nullptr);
    suspend(stack);
    stack.running_in = nullptr;
    expects_ = false;
    make_current(own_);
    if (stack.calls.empty()) coroutines_.erase(stack.bounds.high);
}

void CallStacks::suspend(MachineStack& stack, size_t from) {
    for (size_t i = stack.calls.size(); i-- > from;) {
        OpenCall& call = stack.calls[i];
        steps_.leave(functions_.is_throttled(call.id) ? Step::cut : Step::suspend);
        call.running_since = std::max<int64_t>(0, static_cast<int64_t>(clock_.own_time() - call.running_since));
        call.spell = call.spell == steps_.spell() && steps_.is_on() ? whole : broken;
    }
}

void CallStacks::resume_all(MachineStack& stack, size_t from) {
    const auto is_throttled = [&](const OpenCall& call) { return functions_.is_throttled(call.id); };
    stack.calls.erase(
        std::remove_if(stack.calls.begin() + static_cast<ptrdiff_t>(from), stack.calls.end(), is_throttled),
        stack.calls.end());
    for (size_t i = from; i < stack.calls.size(); ++i) {
        OpenCall& call = stack.calls[i];
        const bool is_whole = call.spell == whole && steps_.is_on();
        steps_.resume(call.frame, call.began, is_whole ? std::optional(call.running_since) : std::nullopt);
        call.running_since = clock_.own_time() - call.running_since;
        call.spell = is_whole ? steps_.spell() : broken;
    }
}

void CallStacks::resume_on_top(std::span<const OpenCall> calls) {
    const size_t first = current_->calls.size();
    for (OpenCall call : calls) {
        if (call.state == OpenCall::interpreted) call.stack = just_below_top();
        current_->calls.push_back(call);
    }
    resume_all(*current_, first);
}

void CallStacks::enter_unseen(uint32_t id, uint64_t stack) {
    const TracedFunctions::Function* function = functions_.wanted(id);
    if (function == nullptr || stack > just_below_top()) return;
    const OpenCall call = {stack, clock_.now, 0, broken, id, function->frame};
    resume_on_top({&call, 1});
}

void CallStacks::suspend_interpreted(recording::Id frame, uint32_t activation, SuspendedCalls& suspended) {
    // A generator that is dropped may never be heard of again.
    constexpr size_t most_suspended = 1 << 20;
    const OpenCall* call = open_call_of(frame);
    if (call == nullptr) return;
    resume(call->stack);
    std::vector<OpenCall>& calls = current_->calls;
    if (calls.empty() || calls.back().frame != frame) return;
    suspend(*current_, calls.size() - 1);
    if (suspended.size() == most_suspended) suspended.clear();
    suspended[activation] = calls.back();
    calls.pop_back();
}

void CallStacks::resume_interpreted(recording::Id frame, uint32_t activation, SuspendedCalls& suspended) {
    const auto known = suspended.extract(activation);
    const OpenCall unknown = {0, clock_.now, 0, broken, 0, frame, 0, OpenCall::interpreted};
    resume_on_top({known && known.mapped().frame == frame ? &known.mapped() : &unknown, 1});
}

std::vector<recording::Id> CallStacks::interpreted_frames() const {
    std::vector<recording::Id> frames;
    for (auto call = current_->calls.rbegin(); call != current_->calls.rend(); ++call) {
        if (call->state == OpenCall::interpreted) frames.push_back(call->frame);
    }
    return frames;
}

bool CallStacks::switch_interpreted(uint32_t left, uint32_t stack) {
    std::vector<OpenCall>& calls = current_->calls;
    if (const auto first = std::ranges::find(calls, OpenCall::interpreted, &OpenCall::state); first != calls.end()) {
        suspend(*current_, first - calls.begin());
        other_interpreted_stacks_[left].assign(first, calls.end());
        calls.erase(first, calls.end());
    }
    const auto next = other_interpreted_stacks_.extract(stack);
    if (next) resume_on_top(next.mapped());
    return !next.empty();
}

void CallStacks::forget_throttled() {
    std::vector<std::pair<MachineStack*, size_t>> affected;
    for (MachineStack* stack : {&own_, coroutine_, &signal_}) {
        if (stack == nullptr) continue;
        const auto first =
            std::ranges::find_if(stack->calls, [&](const OpenCall& call) { return functions_.is_throttled(call.id); });
        if (first != stack->calls.end() || !affected.empty())
            affected.emplace_back(stack, affected.empty() ? first - stack->calls.begin() : 0);
    }
    for (auto last = affected.rbegin(); last != affected.rend(); ++last) suspend(*last->first, last->second);
    for (const auto& [stack, from] : affected) resume_all(*stack, from);
}

}  // namespace fulcrum::collect
