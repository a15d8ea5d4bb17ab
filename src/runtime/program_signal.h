// The tick signal as the program sees it.
//
// The kernel always has our handler and an open mask. The action and the blocking that the program asked for are kept
// here, shown back to it, and applied to each such signal that is not a tick.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

#include "runtime/ticker.h"

namespace fulcrum::runtime {

// In a mask, the signal that libc keeps for cancelling threads. It does not let a program block that.
constexpr uint64_t cancellation_bit = uint64_t{1} << 31;

inline constinit uint64_t tick_bit = uint64_t{1} << (wire::usual_tick_signal - 1);

// The kernel's 64 signals are the first word of a sigset_t.
inline uint64_t& mask_word(sigset_t& set) { return set.__val[0]; }
inline uint64_t mask_word(const sigset_t& set) { return set.__val[0]; }

bool take_over_tick_signal();
bool tick_signal_taken_over();

// For when all threads are gathered. Each of them then calls the second, with the mask that it will go back to.
void give_back_tick_signal();
void give_back_blocking(uint64_t& mask);
// Before that, for each other mask that the thread will go back to.
void restore_blocking_in(uint64_t& mask);
void choose_tick_signal(int signal);

// The signals whose handlers were meant to run with the tick signal blocked.
inline constinit std::atomic<uint64_t> handlers_blocking_tick = 0;

// Gives the usual signal back to the program, and takes over the spare one. For a process with one thread.
void move_to_spare_signal();

// sigaction for the tick signal.
void exchange_program_action(const struct sigaction* wanted, struct sigaction* old);

bool program_blocks_tick();
bool program_may_block_tick();  // Needs no system call.

// Records that the program does or does not block the signal, while the rest of its mask is `mask`.
void set_program_blocks_tick(bool blocks, uint64_t mask);

// For a new thread: moves the block, if `mask` has it or the thread inherits it, from `mask` to the program's view.
void make_tick_deliverable(uint64_t& mask, bool inherits_block);

// From the handler, for a signal that is not a tick.
void deliver_to_program(siginfo_t* info, ucontext_t* context);

// A signal that the program blocks is left pending in the kernel, and ticks pause meanwhile. This tries again.
void release_held_signal();
bool holds_signal();

// Wants signals blocked. A tick left pending would end a wait.
void discard_pending_tick();

// Around an exec or a spawn: a new program inherits whether the signal is blocked or ignored, and nothing of ours.
class RealSignalState {
public:
    RealSignalState();
    ~RealSignalState();
    RealSignalState(const RealSignalState&) = delete;
    RealSignalState& operator=(const RealSignalState&) = delete;

private:
    bool blocked_;
    bool ignored_;
};

}  // namespace fulcrum::runtime
