#include "runtime/trace/call_site.h"

#include "cpu/runtime/probes.h"
#include "runtime/stack_switches.h"
#include "runtime/thread.h"
#include "runtime/trace/caller_space.h"
#include "runtime/trace/modules.h"

namespace fulcrum::runtime {
namespace {

constinit unwind::RuleCache site_rules;

}  // namespace

CallSite::CallSite() {
    struct Walk {
        CallSite& site;
        unwind::Registers registers;
    } start = {*this, current_registers()};
    const auto walk = [](void* argument) {
        auto& [site, registers] = *static_cast<Walk*>(argument);
        CallerSpace space(registers[unwind::stack_pointer], module_generation() << 48);
        site.depth_ =
            put_python_in_site(space, site.frames_, unwind::walk(registers, space, site_rules, site.frames_).depth);
    };
    // A walk takes some kilobytes of stack, which a small thread or a coroutine may not have.
    constexpr uint64_t plenty = 64 << 10;
    const uint64_t here = start.registers[unwind::stack_pointer];
    if (tracing.stack.holds(here) && here - tracing.stack.low > plenty) {
        walk(&start);
    } else if (this_thread.block != nullptr) {
        const InternalScope internal;
        fulcrum_call_on_stack(&start, walk, this_thread.block->handler_stack_top());
    }
}

}  // namespace fulcrum::runtime
