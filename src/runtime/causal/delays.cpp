#include "runtime/causal/delays.h"

#include <sys/resource.h>

#include "runtime/causal/pause_time.h"
#include "runtime/causal/zones.h"
#include "runtime/clock.h"
#include "runtime/thread.h"

namespace fulcrum::runtime {
namespace {

class OwnThread final : public wire::AccountHost {
public:
    Nanos now() override { return runtime::now(); }
    unsigned processor() override { return current_processor(); }
    Nanos processor_time() override { return thread_processor_time(); }
    Usage usage() override {
        rusage usage = {};
        raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
        return {static_cast<uint64_t>(usage.ru_nvcsw), static_cast<uint64_t>(usage.ru_majflt + usage.ru_inblock)};
    }
    [[gnu::noinline]] void report(const wire::Sighting& sighting, const wire::Targets& targets) override {
        if (!recording()) return;
        const InternalScope internal;
        this_thread.block->ring->write(wire::Sighted{now(), sighting}, targets.all().data(),
                                       targets.all().size_bytes());
    }
};

constinit OwnThread own_thread;

// It spins, because sleeping would let another thread use the pause.
[[gnu::noinline]] void pay_debt(Participant& thread) {
    thread.is_pausing = true;
    PauseTime pause(thread.account.spun());
    while (thread.account.pause() != 0) pause.reach(thread.account.spun());
    pause.end(thread.account.spun());
    thread.is_pausing = false;
}

[[gnu::destructor]] void leave_at_exit() { leave_experiments(); }

}  // namespace

void join_experiments(ThreadBlock& block, int32_t tid, uint64_t stack_top) {
    const uint64_t of_process = hash_bytes(process.program_path.data(), std::strlen(process.program_path.data()));
    const uint64_t role = wire::mixed(wire::mixed(of_process, process.key), std::exchange(block.role, 0));
    block.causal = {};
    block.causal.stack_top = stack_top;
    block.causal.account.open(own_thread, ledger(), process.causal->shares, tid, role,
                              std::max(block.ticker.period(), process.control().period));
}

void leave_experiments() {
    if (process.causal == nullptr || this_thread.state != ThreadState::enabled || !recording()) return;
    leave_zones_below(*this_thread.block, UINT64_MAX);
    hand_over({}, wire::Doing::spinning, true);
}

// A program that starts and joins its threads in each round gives each the same part every time.
uint64_t role_of_new_thread(const void* routine) {
    constexpr uint32_t most_roles = 256;
    if (process.causal == nullptr || this_thread.block == nullptr) return 0;
    Participant& parent = this_thread.block->causal;
    return wire::mixed(parent.account.role(), Site{routine, nullptr, parent.threads_started++ % most_roles}.name(0));
}

void note_join() {
    if (this_thread.block != nullptr) this_thread.block->causal.threads_started = 0;
}

[[gnu::noinline]] ThreadBlock* participating_thread() {
    return recording() && !this_thread.is_exempt ? enabled_thread() : nullptr;
}

ThreadBlock* experimenting_thread() {
    if (ledger().experiment().check == wire::Check::dark || this_thread.is_exempt) return nullptr;
    // Quicker than `recording`. The next tick notices if the collector has gone.
    const bool is_known = this_thread.state == ThreadState::enabled &&
                          process.phase.load(std::memory_order_relaxed) == Phase::active &&
                          process.owns_rings->load(std::memory_order_relaxed);
    ThreadBlock* block = is_known ? this_thread.block : participating_thread();
    if (block == nullptr || block->causal.waits_in_library) return nullptr;
    return is_account_kept(*block, reinterpret_cast<uint64_t>(__builtin_dwarf_cfa())) ? nullptr : block;
}

bool is_account_kept(ThreadBlock& block, uint64_t stack_pointer) {
    // A signal's frame holds all of the processor's registers.
    constexpr uint64_t deepest = 16384;
    if (block.causal.kept_from == 0) return false;
    const stack_t handlers = block.signal_stack();
    return block.causal.kept_from - stack_pointer < deepest ||
           stack_pointer - reinterpret_cast<uint64_t>(handlers.ss_sp) < handlers.ss_size;
}

void abandon_hand_over() {
    if (this_thread.block == nullptr) return;
    this_thread.block->causal.kept_from = 0;
    this_thread.block->causal.is_pausing = false;
}

const wire::Piece& end_segment(ThreadBlock& block, Site site) {
    ++block.causal.turn;
    return block.causal.account.end_segment(site.name(block.causal.stack_top));
}

// Asleep, since the wait that this lengthens left the processor to others.
[[gnu::noinline]] bool pay_for_external_wait(ThreadBlock& block) {
    for (Nanos owed = 0; (owed = block.causal.account.owed_alone()) != 0;) {
        const timespec length = to_timespec(owed);
        if (raw_syscall(SYS_nanosleep, &length, nullptr) != 0) {
            block.causal.account.was_woken_after_all();
            return false;
        }
    }
    return true;
}

void settle(ThreadBlock& block) {
    if (block.causal.account.has_waited_externally()) pay_for_external_wait(block);
    settle_awake(block);
}

void settle_awake(ThreadBlock& block) {
    Participant& thread = block.causal;
    thread.account.enter_credit();
    if (thread.account.is_in_debt()) pay_debt(thread);
    // A few hand-overs in a row may all look at the progress points, but not a steady stream.
    constexpr Nanos time_per_look = 50 * microsecond;
    const Nanos time = thread.account.time();
    if (time < thread.next_look) return;
    thread.next_look = std::max(thread.next_look, time - 8 * time_per_look) + time_per_look;
    process.causal->progress.stamp(time, thread.account.delay());
}

void begin_segment(ThreadBlock& block, Site site, wire::Doing next) {
    block.causal.account.begin_segment(site.name(block.causal.stack_top), next);
}

[[gnu::flatten, gnu::hot]] void hand_over(Site site, wire::Doing next, bool may_wake_another) {
    ThreadBlock* block = process.causal != nullptr ? experimenting_thread() : nullptr;
    if (block == nullptr) return;
    const Keeping keeping(block->causal);
    end_segment(*block, site);
    settle(*block);
    if (may_wake_another) ledger().note_hand_over(block->causal.account.time());
    begin_segment(*block, site, next);
}

void pass_by(Site site) {
    constexpr Nanos shortest_segment = 3 * microsecond;
    const ThreadBlock* block = experimenting_thread();
    if (block == nullptr) return;
    const Nanos time = now();
    ledger().note_hand_over(time);
    if (time > block->causal.account.time() + shortest_segment) hand_over(site, wire::Doing::code);
}

bool is_flooding() {
    // A hand-over costs about 2% of the gap.
    constexpr Nanos shortest_gap = 5 * microsecond;
    constexpr uint32_t window = 128;
    if (this_thread.block == nullptr) return false;
    Participant& thread = this_thread.block->causal;
    if (++thread.brief_events % window == 0) {
        const Nanos time = now() - thread.account.delay();
        thread.is_flooding = time - std::exchange(thread.brief_events_since, time) < window * shortest_gap;
    }
    return thread.is_flooding;
}

}  // namespace fulcrum::runtime
