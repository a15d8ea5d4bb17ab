#include "wire/causal/stopwatch.h"

#include <algorithm>
#include <utility>

#include "wire/causal/shares.h"

namespace fulcrum::wire {
namespace {

constexpr Nanos habit_lifetime = 4 * millisecond;
// No scheduler keeps a thread that is ready waiting for much longer.
constexpr Nanos longest_turn = 50 * millisecond;

}  // namespace

void Stopwatch::reset(ThreadClocks& clocks) {
    usage_ = clocks.usage();
    used_ = clocks.processor_time();
    presumed_ = doubt_ = blocks_seen_ = 0;
    measures_call_ = false;
}

Nanos Stopwatch::shortfall(ThreadClocks& clocks, Nanos elapsed) {
    const Nanos before = std::exchange(used_, clocks.processor_time());
    const Nanos surely = saturating_sub(std::exchange(presumed_, 0), std::exchange(doubt_, 0));
    return saturating_sub(surely + elapsed, saturating_sub(used_, before));
}

Piece Stopwatch::code(ThreadClocks& clocks, Nanos elapsed, bool is_shared, bool is_tick) {
    if (!is_tick && elapsed < (is_shared || blocks_unseen_ ? shortest_wait : longest_guess)) {
        presumed_ += elapsed;
        return {.ran = elapsed};
    }
    const Nanos missing = shortfall(clocks, elapsed);
    const Nanos off = missing >= shortest_wait ? std::min(missing, elapsed) : 0;
    bool has_blocked = false;
    bool has_read_disk = false;
    // Ticks keep the totals fresh, so that one more block stands out.
    if (missing >= shortest_wait || (is_tick && blocks_seen_ != 0)) {
        const ThreadClocks::Usage before = std::exchange(usage_, clocks.usage());
        has_read_disk = usage_.disk_reads != before.disk_reads && usage_.blocks != before.blocks;
        has_blocked = usage_.blocks - before.blocks > std::exchange(blocks_seen_, 0) || has_read_disk;
    }
    has_blocked = missing >= shortest_wait && (has_blocked || missing > longest_turn);
    blocks_unseen_ = has_blocked || (blocks_unseen_ && !is_tick);
    if (has_blocked) return {.ran = elapsed - off, .waited = off, .waited_for_disk = has_read_disk && off != 0};
    // Other programs slow all of its code alike, as a slower processor would.
    return is_shared ? Piece{.ran = elapsed - off} : Piece{.ran = elapsed, .displaced = off};
}

void Stopwatch::before_call(ThreadClocks& clocks, uint64_t site, Nanos now) {
    Habit& habit = habit_of(site);
    const bool is_due =
        now > call_measured_at_ + 2 * longest_guess && (habit.site != site || now > habit.measured_at + habit_lifetime);
    // By chance, or it would always be the call that follows the longest gap.
    measures_call_ = is_due && mixed(now, site) % 8 == 0;
    if (!measures_call_) return;
    if (habit.site != site) habit = {site};
    habit.measured_at = call_measured_at_ = now;
    if (std::exchange(blocks_seen_, 0) != 0) usage_ = clocks.usage();
    if (presumed_ != 0) shortfall(clocks, 0);
}

Piece Stopwatch::call(ThreadClocks& clocks, uint64_t site, Nanos elapsed, bool is_shared, bool is_tick) {
    Habit& habit = habit_of(site);
    const bool is_sample = std::exchange(measures_call_, false) && !is_tick;
    const bool may_block = elapsed >= shortest_wait && (habit.site != site || habit.blocked != 0);
    if (!is_sample && !is_tick && elapsed < longest_guess) {
        const Nanos work = habit.site == site ? habit.work : 0;
        const Nanos ran = (may_block || is_shared) && elapsed > work + work / 2 + shortest_wait ? work : elapsed;
        presumed_ += ran;
        doubt_ += may_block || is_shared ? ran : 0;
        blocks_seen_ += may_block || is_shared ? 1 : 0;
        return {.ran = ran, .waited = elapsed - ran, .has_blocked = may_block && habit.site == site && ran != elapsed};
    }
    const Nanos missing = std::min(shortfall(clocks, elapsed), elapsed);
    const Nanos waited = missing >= shortest_wait ? missing : 0;
    const uint64_t blocks_before = usage_.blocks;
    if (waited != 0) {
        usage_ = clocks.usage();
        blocks_seen_ = 0;
    }
    const bool has_blocked = usage_.blocks != blocks_before;
    if (is_sample) {
        habit.work = habit.work == 0 ? elapsed - waited : (3 * habit.work + elapsed - waited) / 4;
        habit.blocked = static_cast<uint16_t>(habit.blocked << 1 | (has_blocked ? 1 : 0));
    }
    if (!has_blocked && !is_shared) return {.ran = elapsed, .displaced = waited};
    return {.ran = elapsed - waited, .waited = waited, .has_blocked = has_blocked};
}

}  // namespace fulcrum::wire
