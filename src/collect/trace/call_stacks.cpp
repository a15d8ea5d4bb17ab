#include "collect/trace/call_stacks.h"

namespace fulcrum::collect {
namespace {

using recording::Step;

// In place of a spell, which means nothing to the next thread that runs the call.
constexpr uint32_t whole = UINT32_MAX - 1;
constexpr uint32_t broken = UINT32_MAX;

// A chain of tail calls is shown nested, but one that loops must not grow for ever.
constexpr size_t longest_chain = 8;

// How far below its last known frame a probe may be and still be taken for the same coroutine's. One that is running
// may have called code with no probes, or been interrupted by a signal. Another's stack may begin just below it.
constexpr uint64_t reach_while_running = 8 * uint64_t{1024};
constexpr uint64_t reach_while_suspended = 2 * uint64_t{1024};
constexpr uint64_t room_above_first_call = 512;

}  // namespace

CallStacks::CallStacks(Lane& lane, ThreadClock& clock, TracedFunctions& functions, Coroutines& coroutines,
                       wire::StackBounds own, Listener listener)
    : lane_(lane),
      clock_(clock),
      functions_(functions),
      coroutines_(coroutines),
      listener_(std::move(listener)),
      own_{own},
      usual_(own) {}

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
        lane_.leave(functions_.is_throttled(call.id) ? Step::cut : Step::suspend);
        call.running_since = std::max<int64_t>(0, static_cast<int64_t>(clock_.own_time() - call.running_since));
        call.spell = call.spell == lane_.spell() && lane_.is_on() ? whole : broken;
    }
}

void CallStacks::resume_all(MachineStack& stack, size_t from) {
    const auto is_throttled = [&](const OpenCall& call) { return functions_.is_throttled(call.id); };
    stack.calls.erase(
        std::remove_if(stack.calls.begin() + static_cast<ptrdiff_t>(from), stack.calls.end(), is_throttled),
        stack.calls.end());
    for (size_t i = from; i < stack.calls.size(); ++i) {
        OpenCall& call = stack.calls[i];
        const bool is_whole = call.spell == whole && lane_.is_on();
        lane_.resume(call.frame, call.began, is_whole ? std::optional(call.running_since) : std::nullopt);
        call.running_since = clock_.own_time() - call.running_since;
        call.spell = is_whole ? lane_.spell() : broken;
    }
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

// The collector must keep up with a thread that does nothing but call, so this keeps all that it can in registers.
size_t CallStacks::take_burst(std::span<wire::Slot> slots, TickScale scale, Nanos latest) {
    struct Entered {
        uint64_t stack;
        Nanos began;
        uint32_t id;
        uint32_t slot;
        Nanos in_itself;
    };
    if (expects_ || !lane_.is_caught_up()) return 0;
    const std::span<TracedFunctions::Function> functions = functions_.table();
    const uint64_t lowest = usual_.low;
    std::vector<OpenCall>& calls = current_->calls;
    std::array<Entered, 64> entered;
    Entered* top = entered.data();
    *top = calls.empty() ? Entered{usual_.high, 0, 0, 0, 0}
                         : Entered{std::min(calls.back().stack, usual_.high), 0, calls.back().id, 0, 0};
    Lane::Burst out = lane_.begin_burst(slots.size());
    Nanos now = clock_.now;
    wire::Slot* slot = slots.data();
    for (const wire::Slot* const end = slot + slots.size(); slot != end; ++slot) {
        const uint32_t word = __atomic_load_n(&slot->word, __ATOMIC_ACQUIRE);
        const uint64_t stack = slot->stack();
        const Nanos time = std::max(now, scale.time_of(slot->ticks()));
        const uint32_t id = word - wire::probe_word(wire::Probe::entry);
        if (time > latest) break;
        if (word == wire::probe_word(wire::Probe::exit)) {
            TracedFunctions::Function& function = functions[top->id];
            if (top == entered.data() || top->stack != stack || function.calls + 1 == TracedFunctions::calls_to_judge)
                break;
            ++function.calls;
            function.time += time - top->began - top->in_itself;
            if (top[-1].id == top->id) top[-1].in_itself += time - top->began;
            --top;
            *out.steps++ = static_cast<char>(Step::leave);
        } else {
            if (id >= functions.size() || stack >= top->stack || stack < lowest || top == &entered.back()) break;
            const TracedFunctions::Function& function = functions[id];
            if (function.frame == 0 || function.throttled) break;
            *++top = {stack, time, id, static_cast<uint32_t>(slot - slots.data()), 0};
            out.steps = recording::put_number(out.steps, static_cast<uint64_t>(Step::enter) + function.frame);
        }
        out.times = recording::put_number(out.times, time - now + 1);
        now = time;
        slot->word = 0;
    }
    const auto taken = static_cast<size_t>(slot - slots.data());
    clock_.now = now;
    clock_.overhead += taken * clock_.probe_cost;
    lane_.end_burst(out);
    if (!calls.empty()) calls.back().in_itself += entered.front().in_itself;
    for (const Entered& call : std::span(entered.data() + 1, top + 1)) {
        const ThreadClock then = {call.began, clock_.overhead - (taken - 1 - call.slot) * clock_.probe_cost};
        calls.push_back({call.stack, call.began, then.own_time(), lane_.spell(), call.id, functions[call.id].frame, 0,
                         OpenCall::running, call.in_itself});
        lane_.add_open(calls.back().frame);
    }
    return taken;
}

void CallStacks::make_way(uint32_t id, uint64_t stack) {
    resume(stack);
    std::vector<OpenCall>& calls = current_->calls;
    if (calls.empty() || calls.back().stack != stack) return;
    const bool continues = calls.back().state == OpenCall::watched || calls.back().state == OpenCall::expecting;
    // The call of a throttled function ends the chain, since its exit may not be told.
    if (!continues || (functions_.wanted(id) == nullptr && calls.back().state == OpenCall::expecting))
        return leave(stack);
    size_t chain = 0;
    size_t to_close = 0;
    for (auto call = calls.rbegin(); call != calls.rend() && call->stack == stack; ++call) {
        ++chain;
        if (call->id == id) to_close = chain;
    }
    if (chain >= longest_chain) to_close = std::max<size_t>(to_close, 1);
    // They are closed as if they were a little deeper.
    for (size_t i = 1; i <= to_close; ++i) --calls[calls.size() - i].stack;
    resume(stack);
}

void CallStacks::jump(uint32_t callee, bool watched, uint64_t stack) {
    resume(stack);
    std::vector<OpenCall>& calls = current_->calls;
    if (calls.empty() || calls.back().stack != stack) return;
    calls.back().expected = callee;
    calls.back().state = watched ? OpenCall::watched : OpenCall::expecting;
    expects_ = !watched;
}

void CallStacks::settle_expectation(uint32_t id, uint64_t stack) {
    expects_ = false;
    const std::vector<OpenCall>& calls = current_->calls;
    if (calls.empty() || calls.back().state != OpenCall::expecting) return;
    const OpenCall& top = calls.back();
    if (top.stack == stack && top.expected == id && id != 0) return;
    // What a throttled function does is too brief to be missed.
    close_below(top.stack + 1, functions_.is_throttled(top.expected) ? Step::leave : Step::jump);
}

void CallStacks::enter_library(uint32_t id, bool watched, uint64_t stack) {
    const std::vector<OpenCall>& calls = current_->calls;
    const bool continues = !calls.empty() && calls.back().stack == stack && calls.back().state == OpenCall::watched;
    enter(id, stack);
    if (!watched && !continues) close_below(stack + 1, Step::jump);
}

void CallStacks::enter_wrapper(recording::Id frame, uint64_t stack) {
    leave(stack);
    push(stack, 0, frame, OpenCall::wrapped);
}

void CallStacks::leave_wrapper(uint64_t stack) {
    resume(stack);
    std::vector<OpenCall>& calls = current_->calls;
    if (!calls.empty() && calls.back().stack == stack) calls.back().state = OpenCall::running;
    leave(stack);
}

void CallStacks::end_thread(Step how) {
    for (MachineStack* stack : {&signal_, coroutine_, &own_}) {
        if (stack == nullptr) continue;
        current_ = stack;
        close_below(UINT64_MAX, how);
    }
    leave_coroutine();
}

}  // namespace fulcrum::collect
