#include "collect/trace/call_stacks.h"

namespace fulcrum::collect {
namespace {

using recording::Step;

// A chain of tail calls is shown nested, but one that loops must not grow for ever.
constexpr size_t longest_chain = 8;

}  // namespace

CallStacks::CallStacks(StepWriter& steps, ThreadClock& clock, TracedFunctions& functions, Coroutines& coroutines,
                       wire::StackBounds own, Listener listener)
    : steps_(steps),
      clock_(clock),
      functions_(functions),
      coroutines_(coroutines),
      listener_(std::move(listener)),
      own_{own},
      usual_(own) {}

// The collector must keep up with a thread that does nothing but call, so this keeps all that it can in registers.
size_t CallStacks::take_burst(std::span<wire::Slot> slots, TickScale scale, Nanos latest) {
    struct Entered {
        uint64_t stack;
        Nanos began;
        uint32_t id;
        uint32_t slot;
        Nanos in_itself;
    };
    if (expects_ || !steps_.is_caught_up()) return 0;
    const std::span<TracedFunctions::Function> functions = functions_.table();
    const uint64_t lowest = usual_.low;
    std::vector<OpenCall>& calls = current_->calls;
    std::array<Entered, 64> entered;
    Entered* top = entered.data();
    *top = calls.empty() ? Entered{usual_.high, 0, 0, 0, 0}
                         : Entered{std::min(calls.back().stack, usual_.high), 0, calls.back().id, 0, 0};
    StepWriter::Burst out = steps_.begin_burst(slots.size());
    Nanos now = clock_.now;
    wire::Slot* slot = slots.data();
    for (const wire::Slot* const end = slot + slots.size(); slot != end; ++slot) {
        const uint32_t word = __atomic_load_n(&slot->word, __ATOMIC_ACQUIRE);
        const uint32_t id = word - wire::probe_word(wire::Probe::entry);
        const bool is_exit = word == wire::probe_word(wire::Probe::exit);
        // Before the rest is read, since an empty slot is the writer's.
        if (!is_exit && id >= functions.size()) break;
        const uint64_t stack = slot->stack();
        const Nanos time = std::max(now, scale.time_of(slot->ticks()));
        if (time > latest) break;
        if (is_exit) {
            TracedFunctions::Function& function = functions[top->id];
            if (top == entered.data() || top->stack != stack || function.calls + 1 == TracedFunctions::calls_to_judge)
                break;
            ++function.calls;
            function.time += time - top->began - top->in_itself;
            longest_.add(function.frame, top->began, time);
            if (top[-1].id == top->id) top[-1].in_itself += time - top->began;
            --top;
            *out.steps++ = static_cast<char>(Step::leave);
        } else {
            if (stack >= top->stack || stack < lowest || top == &entered.back()) break;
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
    steps_.end_burst(out);
    if (!calls.empty()) calls.back().in_itself += entered.front().in_itself;
    for (const Entered& call : std::span(entered.data() + 1, top + 1)) {
        const ThreadClock then = {call.began, clock_.overhead - (taken - 1 - call.slot) * clock_.probe_cost};
        calls.push_back({call.stack, call.began, then.own_time(), steps_.spell(), call.id, functions[call.id].frame, 0,
                         OpenCall::running, call.in_itself});
        steps_.add_open(calls.back().frame);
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
    std::vector<OpenCall>& calls = current_->calls;
    if (calls.empty() || calls.back().state != OpenCall::expecting) return;
    OpenCall& top = calls.back();
    if (top.stack == stack && top.expected == id && id != 0) return;
    if (top.stack > stack && top.expected == id && id != 0 && !functions_.is_throttled(id))
        return void(top.state = OpenCall::ending);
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

OpenCall* CallStacks::open_call_of(recording::Id frame) {
    std::vector<OpenCall>& calls = current_->calls;
    const auto call =
        std::find_if(calls.rbegin(), calls.rend(), [=](const OpenCall& open) { return open.frame == frame; });
    return call != calls.rend() ? &*call : nullptr;
}

void CallStacks::leave_interpreted(recording::Id frame) {
    if (const OpenCall* call = open_call_of(frame)) leave(call->stack);
}

recording::Id CallStacks::innermost_interpreted() const {
    const std::vector<OpenCall>& calls = current_->calls;
    return !calls.empty() && calls.back().state == OpenCall::interpreted ? calls.back().frame : 0;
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
