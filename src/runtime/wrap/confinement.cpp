// A process that is about to be traced or sandboxed is handed over to be sampled from outside.
#include "runtime/wrap/confinement.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "cpu/runtime/context.h"
#include "runtime/clock.h"
#include "runtime/memory.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

void step_aside(wire::ExecutableKind reason) {
    if (!recording() || in_borrowed_memory()) return;
    ThreadBlock* block = enabled_thread();
    const InternalScope internal;
    if (block != nullptr) {
        const char* path = process.program_path.data();
        block->ring->write(wire::Exec{now(), 0, 0, process.pid, reason}, path, std::strlen(path));
        // Even the return from a handler may be forbidden next.
        block->ticker.stop_perf_event(true);
    }
    switch_off();
    end_thread();
}

// The runtime copes with a filter that only makes calls fail.
bool can_kill(const sock_filter& step) {
    if (BPF_CLASS(step.code) != BPF_RET) return false;
    const uint32_t action = step.k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(step.code) != BPF_K || action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
           action == SECCOMP_RET_TRAP;
}

}  // namespace

void before_seccomp(const void* filter) {
    const auto* program = static_cast<const sock_fprog*>(filter);
    // Libraries probe for seccomp by passing addresses that the kernel rejects.
    if (program != nullptr && (!is_readable(program) || !is_readable(program->filter))) return;
    if (program == nullptr || std::any_of(program->filter, program->filter + program->len, can_kill)) {
        process.is_sandboxed = true;
        step_aside(wire::ExecutableKind::sandboxed);
    }
}

FULCRUM_WRAP(int, prctl, (int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d)) {
    if (option == PR_SET_SECCOMP && static_cast<int>(a) == SECCOMP_MODE_STRICT) before_seccomp(nullptr);
    if (option == PR_SET_SECCOMP && static_cast<int>(a) == SECCOMP_MODE_FILTER && b != 0)
        before_seccomp(reinterpret_cast<const void*>(b));
    const int result = next_prctl(option, a, b, c, d);
    if (option == PR_SET_NAME && result == 0) trace_name(current_pthread(), reinterpret_cast<const char*>(a));
    return result;
}

FULCRUM_WRAP(long, ptrace, (int request, pid_t pid, void* address, void* data)) {
    if (request == PTRACE_TRACEME) step_aside(wire::ExecutableKind::traced);
    return next_ptrace(request, pid, address, data);
}

}  // namespace fulcrum::runtime
