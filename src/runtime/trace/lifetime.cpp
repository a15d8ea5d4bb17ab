#include "runtime/trace/lifetime.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "cpu/runtime/context.h"
#include "runtime/memory.h"
#include "runtime/plugins/dynamic_tables.h"
#include "runtime/thread.h"
#include "runtime/trace/modules.h"
#include "runtime/trace/probe_routines.h"
#include "runtime/trace/spans.h"
#include "runtime/wrap_on_request/watch.h"

namespace fulcrum::runtime {
namespace {

int32_t own_tid() { return static_cast<int32_t>(raw_syscall(SYS_gettid)); }

// Reading the size of attributes that were never set gives libc's default.
uint64_t stack_size_in(const pthread_attr_t* attributes) {
    const pthread_attr_t unset = {};
    size_t size = 0;
    pthread_attr_getstacksize(attributes != nullptr ? attributes : &unset, &size);
    return size;
}

Writer* new_writer() {
    char* page = map_private(page_size());
    if (page != nullptr && raw_syscall(SYS_madvise, page, page_size(), MADV_WIPEONFORK) == 0)
        return reinterpret_cast<Writer*>(page);
    return nullptr;
}

[[gnu::destructor]] void at_process_exit() { trace_leaving(wire::Leaving::exits); }

}  // namespace

Parentage Parentage::of_thread(const pthread_attr_t* attributes) {
    if (!traces()) return {};
    return {wire::Birth::thread, process.pid, own_tid(), stack_size_in(attributes)};
}

Parentage Parentage::of_fork() { return traces() ? Parentage{wire::Birth::fork, process.pid, own_tid()} : Parentage{}; }

Parentage Parentage::of_exec() {
    constexpr uint64_t largest_stack = uint64_t{1} << 34;
    if (!traces()) return {};
    rlimit limit = {};
    raw_syscall(SYS_getrlimit, RLIMIT_STACK, &limit);
    // A program may raise its limit, and the kernel keeps other mappings at least this far away.
    constexpr uint64_t least_gap = 128 << 20;
    return {wire::Birth::exec, static_cast<int32_t>(raw_syscall(SYS_getppid)), 0,
            std::clamp<uint64_t>(limit.rlim_cur, least_gap, largest_stack)};
}

void begin_tracing_thread(ThreadBlock& block, uint64_t stack_top) {
    const Parentage parent = std::exchange(block.parentage, {});
    if (block.writer == nullptr) block.writer = new_writer();
    if (block.writer == nullptr) return static_cast<void>(++process.control().threads_without_ring);
    if (parent.birth != wire::Birth::fork)
        tracing.stack = {saturating_sub(stack_top, parent.stack_size != 0 ? parent.stack_size : stack_size_in(nullptr)),
                         stack_top};
    attach_writer(*block.writer, wire::trace_ring_after(*block.ring));
    emit(wire::ThreadBegan{tracing.stack, current_pthread(), own_tid(), parent.pid, parent.tid, parent.birth,
                           process.trace_stopped.load(), block.name},
         0, parent.birth == wire::Birth::exec ? text_part(process.program_path.data()) : EventPart());
    trace_signal_stack();
    if (parent.birth == wire::Birth::fork) announce_inherited_modules();
}

void end_tracing_thread() {
    wire::ThreadEnded event = {};
    if (traces()) raw_syscall(SYS_prctl, PR_GET_NAME, event.name.data());
    if (traces()) emit(event);
    detach_writer();
}

void begin_tracing_process() {
    loader_changed();
    fulcrum_run_probes(wire::probe_word(wire::Probe::calibration), wire::calibration_probes);
    emit(wire::Calibrated{});
    if (traces_memory() && !traces_allocations())
        return static_cast<void>(emit(wire::ModuleProblem{0, wire::ModuleProblem::sanitized}));
    if (!traces_memory()) return;
    // No wrapper comes before the program's own.
    if (const void* own = DynamicTables(*_r_debug.r_map).address_of("malloc"))
        return static_cast<void>(emit(wire::ModuleProblem{as_object(own), wire::ModuleProblem::own_allocator}));
    if (watch_allocator != nullptr) watch_allocator();
}

void trace_leaving(wire::Leaving::How how) {
    if (traces() && recording() && !in_borrowed_memory()) emit(wire::Leaving{how});
}

void trace_name(pthread_t thread, const char* name) {
    if (!traces()) return;
    wire::ThreadNamed event = {thread, {}};
    for (size_t i = 0; i + 1 < event.name.size() && name[i] != '\0'; ++i) event.name[i] = name[i];
    emit(event);
}

void trace_signal_stack() {
    if (!traces() || !recording()) return;
    stack_t current = {};
    raw_syscall(SYS_sigaltstack, nullptr, &current);
    emit(wire::SignalStack{{as_object(current.ss_sp), as_object(current.ss_sp) + current.ss_size}});
}

}  // namespace fulcrum::runtime
