// Nests one thread's probes into calls.
//
// The program's stack is never touched, so no probe tells of a frame that an exception or a jump has left. Each probe
// has its stack pointer instead: a frame is over once a probe has run above it on the same stack. A thread's calls are
// those on its own stack, then those of the coroutine that it is running, then those on its signal stack.
#pragma once

#include <unordered_map>

#include "collect/trace/functions.h"
#include "collect/trace/longest_call.h"
#include "collect/trace/step_writer.h"
#include "collect/trace/tick_clock.h"
#include "wire/trace/events.h"

namespace fulcrum::collect {

class CallStacks;

struct OpenCall {
    enum State : uint8_t {
        running,
        expecting,  // It has jumped to the traced function `expected`, whose entry should come next.
        watched,    // It has jumped away, and its caller's probe will tell the end.
        ending,     // It is in its last call, and has no probe after that.
        wrapped,
        interpreted,  // It has no frame on the machine's stack, and stands just below its caller's.
    };

    uint64_t stack = 0;
    Nanos began = 0;
    // On the thread's own time, when it would have begun if it had run without a break. While suspended, how long it
    // has run.
    Nanos running_since = 0;
    uint32_t spell = 0;  // Of the steps, as long as all of the call has been recorded.
    uint32_t id = 0;
    recording::Id frame = 0;
    uint32_t expected = 0;
    State state = running;
    Nanos in_itself = 0;  // In direct calls of the same function.
};

struct MachineStack {
    wire::StackBounds bounds;
    bool guessed = false;  // Its bounds are only as far as probes have been seen.
    CallStacks* running_in = nullptr;
    std::vector<OpenCall> calls;
};

// A process's coroutines, by the upper ends of their stacks. Any of its threads may run them.
using Coroutines = std::map<uint64_t, MachineStack>;

// A process's generators and coroutines of Python that are suspended, by their activations.
using SuspendedCalls = std::unordered_map<uint32_t, OpenCall>;

class CallStacks {
public:
    struct Listener {
        // A wrapper's frame has been left by a jump, a cancellation or the end of the thread.
        std::function<void(uint64_t stack)> wrapper_abandoned;
        std::function<void()> throttled;
    };

    CallStacks(StepWriter& steps, ThreadClock& clock, TracedFunctions& functions, Coroutines& coroutines,
               wire::StackBounds own, Listener listener);
    CallStacks(const CallStacks&) = delete;
    CallStacks& operator=(const CallStacks&) = delete;

    // Every call below wants the stack pointer to be on the current stack.
    bool is_current(uint64_t stack) const { return usual_.holds(stack); }
    void switch_to(uint64_t stack, wire::StackBounds known = {});
    void set_signal_stack(wire::StackBounds bounds);

    void enter(uint32_t id, uint64_t stack) {
        std::vector<OpenCall>& calls = current_->calls;
        if (!calls.empty() && calls.back().stack <= stack) make_way(id, stack);
        if (const TracedFunctions::Function* function = functions_.wanted(id)) push(stack, id, function->frame);
    }

    // A call that began before the trace did.
    void enter_unseen(uint32_t id, uint64_t stack);

    void leave(uint64_t stack) { close_below(stack + 1, recording::Step::leave); }
    void resume(uint64_t stack) { close_below(stack, recording::Step::leave); }

    // Takes slots, and empties them, for as long as they are plain calls and returns up to `latest`. Returns how many.
    size_t take_burst(std::span<wire::Slot> slots, TickScale scale, Nanos latest);

    // `callee` is 0 unless it is traced.
    void jump(uint32_t callee, bool watched, uint64_t stack);
    void enter_library(uint32_t id, bool watched, uint64_t stack);
    void enter_wrapper(recording::Id frame, uint64_t stack);
    void leave_wrapper(uint64_t stack);
    // For a call that does not say where it stands.
    uint64_t just_below_top() const {
        return (current_->calls.empty() ? usual_.high : current_->calls.back().stack) - 1;
    }
    void enter_interpreted(recording::Id frame) { push(just_below_top(), 0, frame, OpenCall::interpreted); }
    void leave_interpreted(recording::Id frame);
    void suspend_interpreted(recording::Id frame, uint32_t activation, SuspendedCalls& suspended);
    void resume_interpreted(recording::Id frame, uint32_t activation, SuspendedCalls& suspended);
    // The interpreter goes on with another stack of its frames. Returns whether that had calls open.
    bool switch_interpreted(uint32_t left, uint32_t stack);
    // Innermost first.
    std::vector<recording::Id> interpreted_frames() const;
    // 0 if there is none.
    recording::Id innermost_interpreted() const;

    LongestCall& longest() { return longest_; }

    // Before the clock moves on to any probe but the entry of `id` at `stack`.
    bool expects() const { return expects_; }
    void settle_expectation(uint32_t id, uint64_t stack);

    // Takes out the open calls of throttled functions, whose exits may never be told.
    void forget_throttled();

    void end_thread(recording::Step how);

private:
    void push(uint64_t stack, uint32_t id, recording::Id frame, OpenCall::State state = OpenCall::running) {
        current_->calls.emplace_back() = {stack, clock_.now, clock_.own_time(), steps_.spell(), id, frame, 0, state};
        steps_.enter(frame);
    }

    void close_below(uint64_t stack, recording::Step how) {
        std::vector<OpenCall>& calls = current_->calls;
        while (!calls.empty() && calls.back().stack < stack) {
            const OpenCall call = calls.back();
            calls.pop_back();
            if (!calls.empty() && calls.back().state == OpenCall::ending)
                stack = std::max(stack, calls.back().stack + 1);
            steps_.leave(how);
            if (call.state == OpenCall::wrapped) listener_.wrapper_abandoned(call.stack);
            // A deep recursion of tiny calls must not seem to be of long ones.
            const Nanos duration = saturating_sub(clock_.now, call.began);
            if (call.id != 0 || call.state == OpenCall::interpreted) longest_.add(call.frame, call.began, clock_.now);
            if (!calls.empty() && calls.back().id == call.id) calls.back().in_itself += duration;
            if (functions_.count(call.id, saturating_sub(duration, call.in_itself), clock_.now)) listener_.throttled();
        }
    }

    // Null if it began before tracing did.
    OpenCall* open_call_of(recording::Id frame);
    void resume_on_top(std::span<const OpenCall> calls);
    void make_way(uint32_t id, uint64_t stack);
    MachineStack& find_stack(uint64_t stack, wire::StackBounds known);
    MachineStack& guess_coroutine(uint64_t stack);
    void suspend(MachineStack& stack, size_t from = 0);
    void resume_all(MachineStack& stack, size_t from = 0);
    void leave_coroutine();
    void make_current(MachineStack& stack);

    StepWriter& steps_;
    ThreadClock& clock_;
    TracedFunctions& functions_;
    Coroutines& coroutines_;
    Listener listener_;
    MachineStack own_;
    MachineStack signal_;
    MachineStack* coroutine_ = nullptr;
    MachineStack* current_ = &own_;
    wire::StackBounds usual_;
    bool expects_ = false;
    LongestCall longest_;
    std::unordered_map<uint32_t, std::vector<OpenCall>> other_interpreted_stacks_;
};

}  // namespace fulcrum::collect
