// A traced thread's Python calls, and the waits of those that are suspended.
#include "collect/trace/traced_thread.h"

namespace fulcrum::collect {

void TracedThread::switch_python_stack(uint32_t stack) {
    const uint32_t left = std::exchange(python_stack_, stack);
    if (const std::vector<recording::Id> frames = calls_.interpreted_frames(); !frames.empty()) {
        process_.awaits.begin(left, id(), clock_.now);
        for (const recording::Id frame : frames) process_.awaits.add_frame(left, frame);
    }
    process_.awaits.end(stack, clock_.now, on_since_);
    knows_python_stack_ = calls_.switch_interpreted(left, stack);
}

// A call is hidden with all that it calls, and the end of one that began earlier is not.
bool TracedThread::hides(wire::PythonStep::Kind kind) {
    if (kind == wire::PythonStep::open) return false;
    const bool enters = kind == wire::PythonStep::call || kind == wire::PythonStep::resumption;
    if (hidden_calls_ == 0 && !(enters && hides_calls_)) return false;
    enters ? ++hidden_calls_ : --hidden_calls_;
    return true;
}

void TracedThread::python_step(const wire::PythonStep& step) {
    using wire::PythonStep;
    Awaits& awaits = process_.awaits;
    // An `__await__` in the chain is a plain generator.
    if (step.kind != PythonStep::await && step.kind != PythonStep::suspension) growing_await_ = 0;
    if (step.kind == PythonStep::switch_over) return switch_python_stack(step.activation);
    if (step.kind == PythonStep::await && growing_await_ == 0)
        awaits.begin(growing_await_ = step.activation, id(), clock_.now);
    if (step.kind == PythonStep::resumption) awaits.end(step.activation, clock_.now, on_since_);

    const auto known = process_.python_functions.find(step.number);
    if (known == process_.python_functions.end() || hides(step.kind)) return;
    const auto& [function, frame] = known->second;
    SuspendedCalls& suspended = process_.suspended_calls;
    switch (step.kind) {
        case PythonStep::call: return calls_.enter_interpreted(frame);
        case PythonStep::open: return knows_python_stack_ ? void() : calls_.resume_interpreted(frame, 0, suspended);
        case PythonStep::resumption: return calls_.resume_interpreted(frame, step.activation, suspended);
        case PythonStep::await:
            awaits.add_frame(growing_await_, process_.python_frame(*function, step.instruction));
            [[fallthrough]];
        case PythonStep::suspension: return calls_.suspend_interpreted(frame, step.activation, suspended);
        default: return calls_.leave_interpreted(frame);
    }
}

}  // namespace fulcrum::collect
