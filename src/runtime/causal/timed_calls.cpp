#include "runtime/causal/timed_calls.h"

#include "runtime/causal/ticks.h"
#include "runtime/clock.h"

namespace fulcrum::runtime {
namespace {

// A walk of the stack costs about 1% of this.
constexpr Nanos wait_per_look = millisecond;
constexpr Nanos frames_interval = 5 * millisecond;

// Wants signals blocked.
wire::Targets find_targets(ThreadBlock& block) {
    const std::span<const wire::Frame> frames = walk_from_here(block, wire::max_frames);
    // A thread that only waits has no ticks from which the collector could learn of its code.
    if (const Nanos time = now(); time > block.causal.frames_sent_at + frames_interval) {
        block.causal.frames_sent_at = time;
        block.ring->write(wire::FramesMet{}, frames.data(), frames.size_bytes());
    }
    return targets_of(block, frames);
}

// Whether a thread of the run may have ended a wait just now.
bool was_woken(Nanos began, Nanos time) {
    // It may have had to wait for a processor.
    constexpr Nanos longest_turn = 2 * millisecond;
    const Nanos hand_over = ledger().last_hand_over();
    return hand_over > began && time < hand_over + longest_turn;
}

}  // namespace

[[gnu::hot]] TimedCall::TimedCall(Waker waker, int descriptor, Site site)
    : block_(experimenting_thread()), waker_(waker), descriptor_(descriptor), site_(site) {
    if (block_ == nullptr) return;
    if (has_descriptor()) waker_ = waker_of(descriptor, block_->causal.account.time());
    hand_over(site, wire::Doing::call, has_descriptor() && (waker_ == Waker::run || waker_ == Waker::either));
    began_ = block_->causal.account.time();
}

void TimedCall::opens() const {
    if (block_ != nullptr) process.causal->peers.last_open.store(began_, std::memory_order_relaxed);
}

bool TimedCall::world_ended_wait(bool timed_out) const {
    const Nanos time = block_->causal.account.time();
    switch (has_descriptor() ? waker_of(descriptor_, time) : waker_) {
        case Waker::world:
        case Waker::disk: return true;
        case Waker::run: return timed_out;
        default: return timed_out || ((has_descriptor() || talks_to_world()) && !was_woken(began_, time));
    }
}

// Ticks do not see a wait, so its stack is walked. Short ones take turns.
[[gnu::noinline]] void TimedCall::count_external_wait(Nanos length) {
    was_external_ = true;
    Participant& thread = block_->causal;
    const bool is_for_request = thread.begins_requests && waker_ != Waker::disk;
    if (length < wait_per_look && (thread.unlooked_waits += length) < wait_per_look)
        return thread.account.waited_externally(is_for_request);
    const Nanos weight = length < wait_per_look ? wait_per_look : length;
    if (length < wait_per_look) thread.unlooked_waits -= wait_per_look;
    if (!recording()) return;
    const InternalScope internal;
    const wire::Targets targets = find_targets(*block_);
    report_counted(*block_, targets, 0, weight);
    thread.account.waited_externally(is_for_request, &targets, weight);
}

// The account stays kept until `finish`.
Nanos TimedCall::end() {
    block_ = experimenting_thread();
    if (block_ == nullptr) return 0;
    block_->causal.kept_from = reinterpret_cast<uint64_t>(this);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const wire::Piece& piece = end_segment(*block_, site_.after());
    turn_ = block_->causal.turn;
    return piece.has_blocked ? piece.waited : 0;
}

[[gnu::flatten, gnu::hot]] void TimedCall::returned(bool timed_out, bool received) {
    const Nanos waited = end();
    if (received && waker_ == Waker::world && block_ != nullptr) note_world_met();
    if (waited != 0 && world_ended_wait(timed_out)) count_external_wait(waited);
}

void TimedCall::opened(int descriptor) {
    const Nanos waited = end();
    if (descriptor >= 0) forget_channel(descriptor);
    if (waited == 0) return;
    // Opening a named pipe waits for whoever opens its other end.
    const bool is_pipe = descriptor >= 0 && waker_of(descriptor, block_->causal.account.time()) != Waker::disk;
    if (!is_pipe || process.causal->peers.last_open.load(std::memory_order_relaxed) <= began_)
        count_external_wait(waited);
}

bool TimedCall::is_current() const {
    return block_ != nullptr && block_ == this_thread.block && block_->causal.turn == turn_ &&
           process.phase == Phase::active;
}

Nanos TimedCall::owed_for_wait() const { return is_current() ? block_->causal.account.owed_alone() : 0; }

void TimedCall::was_woken_after_all() const {
    if (is_current()) block_->causal.account.was_woken_after_all();
}

bool TimedCall::pay_asleep() const { return !is_current() || pay_for_external_wait(*block_); }

[[gnu::flatten, gnu::hot]] void TimedCall::finish() const {
    if (!is_current()) return;
    const Keeping keeping(block_->causal);
    settle_awake(*block_);
    begin_segment(*block_, site_.after(), wire::Doing::code);
}

}  // namespace fulcrum::runtime
