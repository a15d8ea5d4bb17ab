// Functions with probes and named regions. A thread knows exactly when it is inside one, so the selected one is
// credited without waiting for a tick.
#pragma once

#include "runtime/thread.h"

namespace fulcrum::runtime {

// Each does nothing unless the thread is inside the selected bracket. Stopping enters the credit so far.
void start_bracket(ThreadBlock& block);
void stop_bracket(ThreadBlock& block);

// Functions that were entered deeper than `stack` have been left, by a return, a jump or an exception.
void leave_brackets_below(ThreadBlock& block, uint64_t stack);

void add_region_targets(const Account& account, wire::Targets& found);

// As bits. A team's threads do the work of the regions that the thread which began the team is in.
uint32_t open_regions();
void share_regions(uint32_t regions, bool enters);

// What fulcrum.h calls in a causal run that names regions.
void note_for_experiment(int kind, const char* name, const void* value);

// The whole name of the region at `code`, if the run names it, and else "". The first time, the collector is asked.
const char* region_at(const char* name, const void* code);

// While one is alive, ticks leave the thread's account alone.
class KeepingAccount {
public:
    explicit KeepingAccount(Account& account) : account_(account), before_(account.kept_from) {
        account.kept_from = reinterpret_cast<uint64_t>(this);
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    ~KeepingAccount() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        account_.kept_from = before_;
    }
    KeepingAccount(const KeepingAccount&) = delete;
    KeepingAccount& operator=(const KeepingAccount&) = delete;

private:
    Account& account_;
    uint64_t before_;
};

}  // namespace fulcrum::runtime
