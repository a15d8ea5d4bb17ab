#include "runtime/program_signal.h"

#include <bit>

#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/tick_handler.h"
#include "runtime/wrap/wrapper.h"

// libc's other name for sigaction, which sanitizers do not intercept: they would defer or wrap our handler.
FULCRUM_NEXT(int, __sigaction, (int, const struct sigaction*, struct sigaction*), nullptr);

namespace fulcrum::runtime {
namespace {

bool taken_over = false;

// Each change goes to the next cell, so that a handler in another thread reads a whole action without a lock.
std::array<struct sigaction, 8> program_actions;
std::atomic<unsigned> actions_written;
std::atomic<unsigned> current_action;

struct ThreadView {
    bool blocks;
    bool holding;
    // The other signals that were blocked then. siglongjmp, setcontext and a handler's return restore a mask without
    // telling us, and once any of these is open again, the block is taken to have gone with it.
    uint64_t blocked_with;
    unsigned holds;
};

constinit thread_local ThreadView view = {};

uint64_t change_real_mask(int how, uint64_t set) {
    uint64_t old = 0;
    raw_syscall(SYS_rt_sigprocmask, how, &set, &old, sizeof old);
    return old;
}

bool blocks_under(uint64_t real_mask) { return view.blocks && (real_mask & view.blocked_with) == view.blocked_with; }

bool install_handler() {
    struct sigaction action = {};
    action.sa_sigaction = handle_tick_signal;
    const struct sigaction& own = program_actions[current_action];
    const bool is_handled = own.sa_handler != SIG_DFL && own.sa_handler != SIG_IGN;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | (is_handled ? own.sa_flags & SA_RESTART : SA_RESTART);
    mask_word(action.sa_mask) = ~uint64_t{0};
    return next___sigaction(tick_signal, &action, nullptr) == 0;
}

void set_real_disposition(sighandler_t disposition) {
    struct sigaction action = {};
    action.sa_handler = disposition;
    next___sigaction(tick_signal, &action, nullptr);
}

void send_again_to_thread(siginfo_t* info) {
    raw_syscall(SYS_rt_tgsigqueueinfo, raw_syscall(SYS_getpid), raw_syscall(SYS_gettid), tick_signal, info);
}

void stop_all_ticks(bool for_good) {
    if (this_thread.block != nullptr && recording()) {
        pause_ticks(*this_thread.block);
        this_thread.block->ticker.stop_perf_event(for_good);
    }
    discard_pending_tick();
}

// Really blocks the signal and queues it again, so that sigwait, sigpending and other threads see what they would.
void hold(siginfo_t* info, ucontext_t* context) {
    // A thread that gets many keeps to its timer, since it would have to wait for the collector at each.
    constexpr unsigned few = 4;
    stop_all_ticks(++view.holds > few);
    view.holding = true;
    mask_word(context->uc_sigmask) |= tick_bit;
    if (info->si_code == SI_TKILL) return send_again_to_thread(info);
    // Only the main thread may keep the sender's details.
    const long pid = raw_syscall(SYS_getpid);
    if (raw_syscall(SYS_rt_sigqueueinfo, pid, tick_signal, info) != 0) raw_syscall(SYS_kill, pid, tick_signal);
}

}  // namespace

bool take_over_tick_signal() {
    next___sigaction(tick_signal, nullptr, &program_actions[current_action]);
    return taken_over = install_handler();
}
bool tick_signal_taken_over() { return taken_over; }

void give_back_tick_signal() {
    if (!std::exchange(taken_over, false)) return;
    struct sigaction action = {};
    // The program may have set another behind libc's back.
    if (next___sigaction(tick_signal, nullptr, &action) == 0 && action.sa_sigaction == handle_tick_signal)
        next___sigaction(tick_signal, &program_actions[current_action], nullptr);
    for (uint64_t left = handlers_blocking_tick.exchange(0); left != 0; left &= left - 1) {
        const int signal = std::countr_zero(left) + 1;
        if (next___sigaction(signal, nullptr, &action) != 0) continue;
        mask_word(action.sa_mask) |= tick_bit;
        next___sigaction(signal, &action, nullptr);
    }
}

void restore_blocking_in(uint64_t& mask) {
    if (blocks_under(mask)) mask |= tick_bit;
}

void give_back_blocking(uint64_t& mask) {
    restore_blocking_in(mask);
    view = {};
}

void choose_tick_signal(int signal) {
    tick_signal = signal;
    tick_bit = uint64_t{1} << (signal - 1);
}

void move_to_spare_signal() {
    InternalScope internal;
    uint64_t& mask = internal.mask_to_restore();
    stop_all_ticks(false);
    give_back_tick_signal();
    give_back_blocking(mask);
    choose_tick_signal(wire::spare_tick_signal);
    take_over_tick_signal();
    make_tick_deliverable(mask, false);
    if (this_thread.block != nullptr && recording()) resume_ticks(*this_thread.block);
}

void exchange_program_action(const struct sigaction* wanted, struct sigaction* old) {
    const struct sigaction before = program_actions[current_action];
    if (wanted != nullptr && in_borrowed_memory()) {
        // A vfork child has its own handlers, and no ticks.
        next___sigaction(tick_signal, wanted, nullptr);
    } else if (wanted != nullptr) {
        const unsigned cell = ++actions_written % program_actions.size();
        program_actions[cell] = *wanted;
        current_action = cell;
        // The program may have reset the signal behind libc's back.
        install_handler();
    }
    if (old != nullptr) *old = before;
}

bool program_may_block_tick() { return view.blocks; }
bool program_blocks_tick() { return view.blocks && blocks_under(change_real_mask(SIG_BLOCK, 0)); }

void set_program_blocks_tick(bool blocks, uint64_t mask) {
    // The kernel never blocks the first two, and libc keeps 32 and 33 for itself.
    constexpr uint64_t never_blocked = 1UL << (SIGKILL - 1) | 1UL << (SIGSTOP - 1) | 3UL << 31;
    view.blocked_with = mask & ~(never_blocked | tick_bit);
    view.blocks = blocks;
}

void make_tick_deliverable(uint64_t& mask, bool inherits_block) {
    set_program_blocks_tick(inherits_block || blocks_under(mask) || (mask & tick_bit) != 0, mask);
    view.holding = false;
    mask &= ~tick_bit;
}

void deliver_to_program(siginfo_t* info, ucontext_t* context) {
    const uint64_t mask = mask_word(context->uc_sigmask);
    // If the saved mask has the bit, then sigsuspend or its kin opened it for this very delivery.
    if ((mask & tick_bit) == 0 && blocks_under(mask)) return hold(info, context);

    const struct sigaction action = program_actions[current_action];
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
    if ((action.sa_flags & SA_RESETHAND) != 0) {
        const struct sigaction reset = {};
        exchange_program_action(&reset, nullptr);
    }
    change_real_mask(SIG_SETMASK, (mask | mask_word(action.sa_mask)) & ~tick_bit);
    // A one-argument handler ignores the other two, as it does when the kernel calls it.
    action.sa_sigaction(tick_signal, info, context);
}

void discard_pending_tick() {
    const timespec no_wait = {};
    siginfo_t info = {};
    while (raw_syscall(SYS_rt_sigtimedwait, &tick_bit, &info, &no_wait, sizeof tick_bit) == tick_signal) {
        if (classify_tick(info) != Tick::none) continue;
        send_again_to_thread(&info);
        break;
    }
}

bool holds_signal() { return view.holding; }

void release_held_signal() {
    if (!view.holding) return;
    InternalScope internal;
    view.holding = false;
    if (this_thread.block != nullptr && recording()) resume_ticks(*this_thread.block);
    internal.mask_to_restore() &= ~tick_bit;
}

RealSignalState::RealSignalState()
    : blocked_(program_blocks_tick() && !view.holding),
      ignored_(taken_over && program_actions[current_action].sa_handler == SIG_IGN) {
    if (blocked_) change_real_mask(SIG_BLOCK, tick_bit);
    if (ignored_) set_real_disposition(SIG_IGN);
}

RealSignalState::~RealSignalState() {
    if (ignored_) install_handler();
    if (blocked_) change_real_mask(SIG_UNBLOCK, tick_bit);
}

}  // namespace fulcrum::runtime
