#include "runtime/process.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <string_view>

#include "runtime/attach/gathering.h"
#include "runtime/causal/delays.h"
#include "runtime/causal/pause_time.h"
#include "runtime/clock.h"
#include "runtime/connection.h"
#include "runtime/explain/call_steps.h"
#include "runtime/live_code.h"
#include "runtime/memory.h"
#include "runtime/program_signal.h"
#include "runtime/thread.h"
#include "runtime/trace/modules.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {

constinit Process process = {};

namespace {

constinit thread_local uint32_t key_for_child = 0;
constinit thread_local Parentage parentage_for_child = {};

void advance(Phase next) {
    Phase current = process.phase;
    while (current < next && current < Phase::disabled && !process.phase.compare_exchange_weak(current, next)) {
    }
}

bool take_variables(char** environment) {
    const char* ticket = wire::find_variable(environment, wire::session_variable);
    const char* preloads = wire::find_variable(environment, wire::preload_variable);
    if (ticket == nullptr || preloads == nullptr || std::strlen(ticket) + 1 != sizeof process.ticket) return false;
    std::memcpy(&process.ticket, ticket, sizeof process.ticket);
    for (size_t i = 0; i + 1 < process.runtime_path.size() && preloads[i] != '\0' && preloads[i] != ':'; ++i) {
        process.runtime_path[i] = preloads[i];
    }
    char* space = map_private(wire::withdrawn_size(environment));
    if (space != nullptr) wire::withdraw(environment, space);
    return space != nullptr;
}

bool prepare() {
    char* page = map_private(page_size());
    if (page == nullptr || raw_syscall(SYS_madvise, page, page_size(), MADV_WIPEONFORK) != 0) return false;
    process.owns_rings = reinterpret_cast<std::atomic<bool>*>(page);
    process.pid = static_cast<int>(raw_syscall(SYS_getpid));
    raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", process.program_path.data(), PATH_MAX - 1);
    find_vdso_functions();
    return prepare_threads() && pthread_atfork(before_fork, nullptr, after_fork_in_child) == 0;
}

// An interceptor of dl_iterate_phdr may not be ready, and at start-up or inside dlopen the list holds still.
bool was_injected() {
    const link_map* object = _r_debug.r_map;
    while (object != nullptr && object->l_ld != _DYNAMIC) object = object->l_next;
    return object != nullptr && std::string_view(object->l_name).starts_with(wire::injected_prefix);
}

// Linked with `-z initfirst`, so this runs before any other library's constructor can start a thread or use time.
// libc has not set `environ` yet, but the loader passes the array that it will point to. Before glibc 2.34 libpthread
// has that place, and this runs after the other libraries' constructors.
[[gnu::constructor]] void initialize(int /*argc*/, char** /*argv*/, char** environment) {
    process.is_injected = was_injected();
    if (!process.is_injected) begin_joining_run(now());
    advance(Phase::init);
    resolve_next_symbols();
    if (process.is_injected) {
        mailbox.is_ready = prepare() ? 1 : 0;
        return advance(Phase::disabled);
    }
    if (!take_variables(environ != nullptr ? environ : environment) || !prepare() || !join_run() ||
        !take_over_tick_signal())
        return advance(Phase::disabled);
    *process.owns_rings = true;
    advance(Phase::active);
    ThreadBlock* block = acquire_block();
    if (block != nullptr) block->parentage = Parentage::of_exec();
    begin_thread(block, Origin::started);
    patch_loaded_modules();
}

}  // namespace

void patch_loaded_modules() {
    if (process.trace != nullptr) begin_tracing_process();
    if (process.control().coverage) prepare_code_changes();
    if (process.control().coverage ||
        (process.points != nullptr && process.points->probes.wanted_in != wire::ProbeTable::none))
        loader_changed();
}

bool recording() {
    // Before glibc 2.34, another library's thread may be here while `initialize` sets up the session.
    if (process.phase.load(std::memory_order_acquire) != Phase::active) return false;
    if (!process.control().recording()) advance(Phase::finalized);
    return process.phase == Phase::active && process.owns_rings->load(std::memory_order_relaxed);
}

void switch_off() { advance(Phase::disabled); }

bool in_borrowed_memory() { return raw_syscall(SYS_getpid) != process.pid; }

bool runtime_reachable() { return raw_syscall(SYS_faccessat, AT_FDCWD, process.runtime_path.data(), R_OK) == 0; }

// Taking the key here tells the collector to expect the child, even if the parent exits first.
void before_fork() {
    hand_over(FULCRUM_SITE, wire::Doing::code);
    key_for_child = recording() ? ++process.control().keys_issued : 0;
    if (key_for_child != 0) parentage_for_child = Parentage::of_fork();
    if (key_for_child != 0 && explains()) note_step(StepKind::start, FULCRUM_SITE, key_for_child);
}

void after_fork_in_child() {
    if (explains() && key_for_child != 0) begin_joining_run(now());
    process.pid = static_cast<int>(raw_syscall(SYS_getpid));
    mailbox.present = 0;
    forget_parent_pauses();
    if (explains()) {
        spare_interrupted_step();
        forget_descriptors();
    }
    forget_parent_patching();
    finish_parent_code_change();
    ThreadBlock* inherited = forget_parent_threads();
    process.key = key_for_child;
    if (process.key == 0 || !announce_fork()) return advance(Phase::disabled);
    *process.owns_rings = true;
    if (inherited == nullptr) inherited = acquire_block();
    if (inherited != nullptr) {
        inherited->parentage = parentage_for_child;
        inherited->ticket = process.key;
    }
    begin_thread(inherited, Origin::started);
    announce_inherited_python();
}

}  // namespace fulcrum::runtime
