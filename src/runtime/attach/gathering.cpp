#include "runtime/attach/gathering.h"

#include "cpu/runtime/context.h"
#include "runtime/attach/footing.h"
#include "runtime/attach/wrappers.h"
#include "runtime/causal/pause_time.h"
#include "runtime/clock.h"
#include "runtime/connection.h"
#include "runtime/explain/call_steps.h"
#include "runtime/plugins/discovery.h"
#include "runtime/program_signal.h"
#include "runtime/signal_stack.h"
#include "runtime/thread.h"
#include "runtime/trace/files.h"
#include "runtime/trace/modules.h"

namespace fulcrum::runtime {
namespace {

using wire::Gathering;
using wire::Purpose;
using wire::Verdict;

constinit Nanos joined_at = 0;
constinit bool has_wrappers = false;

void begin_attached_thread(wire::Errand& errand) {
    forget_thread();
    forget_parent_pauses();
    const bool is_first = raw_syscall(SYS_gettid) == process.pid;
    // A process begins with its first thread, whichever came here first.
    begin_joining_run(joined_at - (is_first ? 1 : 0));
    ThreadBlock* block = acquire_block();
    if (block != nullptr) {
        block->parentage = is_first ? Parentage::of_exec() : Parentage{};
        if (errand.stack_top != 0) block->parentage.stack_size = errand.stack_size;
    }
    begin_thread(block, Origin::attached, errand.stack_top != 0 ? errand.stack_top : top_of_first_stack());
    // It has seen only the errand's mask, which blocks everything.
    set_program_blocks_tick(false, 0);
}

Verdict join(const Gathering& gathering, wire::Errand& errand) {
    if (gathering.hazards != 0 || mailbox.is_in_use != 0) return Verdict::again;
    process.ticket = gathering.ticket;
    process.runtime_path = gathering.runtime_path;
    if (!join_run()) return Verdict::unreachable;
    joined_at = now();
    choose_tick_signal(gathering.tick_signal);
    take_over_tick_signal();
    forget_named_files();
    forget_descriptors();
    *process.owns_rings = true;
    process.phase = Phase::active;
    bind_wrappers();
    has_wrappers = true;
    begin_attached_thread(errand);
    patch_loaded_modules();
    meet_loaded_libraries();
    return Verdict::done;
}

Verdict leave(const Gathering& gathering) {
    if (recording() || (gathering.hazards & (hazard_in_loader | hazard_in_errand)) != 0 || !undo_patches())
        return Verdict::again;
    stop_all_timers();
    // The loader has bound a preloaded runtime's wrappers, so it has to stay as it is.
    if (process.is_injected) {
        if ((gathering.hazards & hazard_in_masking) != 0) return Verdict::again;
        unbind_wrappers();
        has_wrappers = false;
        // With nothing left that leads into the runtime, the threads that are there will soon have gone.
        if (gathering.hazards != 0) return Verdict::again;
        forget_modules();
        unmap_all_rings();
        let_go_of_session();
        give_back_tick_signal();
    }
    mailbox.is_in_use = 0;
    return Verdict::done;
}

void announce(Gathering& gathering, Verdict verdict) {
    std::atomic_ref(gathering.verdict) = verdict;
    raw_syscall(SYS_futex, &gathering.verdict, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// The guardian may have died before it had sent all the threads.
Verdict await_verdict(Gathering& gathering) {
    constexpr timespec patience = {0, 200 * millisecond};
    const std::atomic_ref verdict(gathering.verdict);
    const std::atomic_ref arrived(gathering.arrived);
    for (uint32_t seen = arrived; verdict == Verdict::none;) {
        if (raw_syscall(SYS_futex, &gathering.verdict, FUTEX_WAIT_PRIVATE, Verdict::none, &patience) != -ETIMEDOUT)
            continue;
        if (seen < gathering.threads && arrived.compare_exchange_strong(seen, seen | Gathering::called_off))
            announce(gathering, Verdict::again);
    }
    return verdict;
}

Verdict attend(Gathering& gathering, wire::Errand& errand, uint32_t hazards) {
    std::atomic_ref(gathering.hazards) |= hazards;
    if (++std::atomic_ref(gathering.arrived) != gathering.threads) return await_verdict(gathering);
    process.is_gathered = true;
    const Verdict verdict = gathering.purpose == Purpose::join ? join(gathering, errand) : leave(gathering);
    process.is_gathered = false;
    announce(gathering, verdict);
    return verdict;
}

// A hop stands in bytes that are about to be other code.
uint64_t past_hop(uint64_t address) {
    const std::optional<PatchedCode> code = patched_code_at(address);
    return code && code->end == address + 1 && code->start == address ? target_of_jump(address) : address;
}

void take_part(wire::Errand& errand, Footing& footing) {
    if (this_thread.state != ThreadState::enabled) begin_attached_thread(errand);
    if (this_thread.state != ThreadState::enabled) return;
    make_tick_deliverable(errand.signal_mask, false);
    if (traces()) emit(wire::CallsOpen{footing.calls().size()}, 0, std::as_bytes(footing.calls()));
    // A tick on the way back would end the thread's wait.
    resume_ticks(*this_thread.block, millisecond);
}

// From now on the program sees its real mask.
void give_back_mask(wire::Errand& errand, const Footing& footing) {
    for (ucontext_t* context : footing.interruptions()) restore_blocking_in(mask_word(context->uc_sigmask));
    give_back_blocking(errand.signal_mask);
}

void step_out(wire::Errand& errand, const Footing& footing) {
    for (ucontext_t* context : footing.interruptions()) withdraw_signal_stack_from(context->uc_stack);
    give_back_mask(errand, footing);
    forget_thread();
}

// The kernel would have given a signal for the process to that one, and Python's handlers run only if it is woken.
void leave_signals_to_first_thread(uint64_t mask) {
    uint64_t pending = 0;
    for (int naps = 0; naps < 20 && raw_syscall(SYS_gettid) != process.pid; ++naps) {
        raw_syscall(SYS_rt_sigpending, &pending, sizeof pending);
        if ((pending & ~mask & ~tick_bit) == 0) return;
        nap(500 * microsecond);
    }
}

// On a stack of its own, with all signals blocked. The thread may have been anywhere, as in a signal handler.
void run_errand(wire::Errand& errand, const uint64_t* registers) {
    ++std::atomic_ref(mailbox.present);
    Gathering& gathering = mailbox.gathering;
    const bool had_ticks = tick_signal_taken_over();
    if (this_thread.block != nullptr && !recording()) this_thread.block->ticker.stop();
    Footing footing(errand, registers);
    footing.move(past_hop);
    const bool is_done = attend(gathering, errand, footing.hazards()) == Verdict::done;
    if (had_ticks) discard_pending_tick();
    if (is_done && gathering.purpose == Purpose::join) {
        footing.move(place_after_patching);
        take_part(errand, footing);
    } else if (is_done && process.is_injected) {
        step_out(errand, footing);
    } else if (process.is_injected && !has_wrappers) {
        // A wrapper that is under way may yet change the mask.
        footing.hazards() == 0 ? give_back_mask(errand, footing) : restore_blocking_in(errand.signal_mask);
    }
    leave_signals_to_first_thread(errand.signal_mask);
    --std::atomic_ref(mailbox.present);
}

}  // namespace

[[gnu::used]] constinit wire::Mailbox mailbox = {wire::Mailbox::this_version, run_errand};

}  // namespace fulcrum::runtime
