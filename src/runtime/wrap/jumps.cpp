// Ways of leaving functions, or a whole stack, that no exit probe sees. Each wrapper ends in a tail call.
#include <dlfcn.h>
#include <link.h>

#include "cpu/runtime/probes.h"
#include "runtime/causal/delays.h"
#include "runtime/old_libc.h"
#include "runtime/trace/modules.h"
#include "runtime/trace/spans.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

void before_jump(const __jmp_buf_tag* landing) {
    if (process.causal != nullptr) abandon_hand_over();
    if (explains()) abandon_step();
    if (const uint64_t stack = traces() ? stack_pointer_of(*landing) : 0) emit_probe(wire::Probe::resume, stack);
}

// Only a context that makecontext prepared is sure to have its bounds filled in.
[[gnu::noinline]] void before_switch(const ucontext_t* context) {
    if (process.causal != nullptr) abandon_hand_over();
    if (explains()) abandon_step();
    if (!traces() || context == nullptr) return;
    const uint64_t stack = stack_pointer_of(*context);
    const wire::StackBounds bounds = {as_object(context->uc_stack.ss_sp),
                                      as_object(context->uc_stack.ss_sp) + context->uc_stack.ss_size};
    emit(wire::StackSwitch{bounds.holds(stack) ? bounds : wire::StackBounds{}}, stack);
}

}  // namespace

#define JUMP(name)                                                   \
    FULCRUM_WRAP(void, name, (__jmp_buf_tag * landing, int value)) { \
        before_jump(landing);                                        \
        next_##name(landing, value);                                 \
    }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)

FULCRUM_WRAP(int, swapcontext, (ucontext_t * saved, const ucontext_t* context)) {
    before_switch(context);
    return next_swapcontext(saved, context);
}

FULCRUM_WRAP(int, setcontext, (const ucontext_t* context)) {
    before_switch(context);
    return next_setcontext(context);
}

// libgcc asks this for unwind tables, so a signal handler can unwind through a trampoline.
FULCRUM_WRAP(int, _dl_find_object, (void* address, dl_find_object* found)) {
    const std::optional<PatchedCode> code = patched_code_at(as_object(address));
    void* const next = next__dl_find_object.symbol.get();
    const auto find = next != reinterpret_cast<void*>(missing_function)
                          ? reinterpret_cast<decltype(&find_in_link_maps)>(next)
                          : find_in_link_maps;
    if (!code) return find(address, found);
    // It passes for a part of the runtime.
    if (find(&process, found) != 0) return -1;
    found->dlfo_map_start = reinterpret_cast<void*>(code->start);
    found->dlfo_map_end = reinterpret_cast<void*>(code->end);
    found->dlfo_eh_frame = reinterpret_cast<void*>(code->unwind_header);

    return 0;
}

}  // namespace fulcrum::runtime
