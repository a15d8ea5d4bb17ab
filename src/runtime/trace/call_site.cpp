#include "runtime/trace/call_site.h"

#include <dlfcn.h>

#include "cpu/runtime/context.h"
#include "cpu/runtime/probes.h"
#include "runtime/live_space.h"
#include "runtime/thread.h"
#include "runtime/trace/modules.h"

namespace fulcrum::runtime {
namespace {

constinit unwind::RuleCache site_rules;

// Frames keep their addresses in the process, since the collector knows its modules.
class CallerSpace final : public ProbedSpace {
public:
    explicit CallerSpace(uint64_t stack_pointer) {
        if (tracing.stack.holds(stack_pointer))
            window_ = {reinterpret_cast<const uint8_t*>(stack_pointer), tracing.stack.high - stack_pointer,
                       stack_pointer};
    }

    unwind::Code locate(uint64_t address) override {
        dl_find_object found;
        if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return {};
        header_ = reinterpret_cast<uint64_t>(found.dlfo_eh_frame);
        const auto start = reinterpret_cast<uint64_t>(found.dlfo_map_start);
        return {1, module_generation() << 48, 0, start, reinterpret_cast<uint64_t>(found.dlfo_map_end) - start};
    }

    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& /*code*/, uint64_t address) override {
        return entry_in_memory(header_, 0, address);
    }

private:
    uint64_t header_ = 0;
};

}  // namespace

CallSite::CallSite() {
    struct Walk {
        CallSite& site;
        unwind::Registers registers;
    } start = {*this, current_registers()};
    const auto walk = [](void* argument) {
        auto& [site, registers] = *static_cast<Walk*>(argument);
        CallerSpace space(registers[unwind::stack_pointer]);
        site.depth_ = unwind::walk(registers, space, site_rules, site.frames_).depth;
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
