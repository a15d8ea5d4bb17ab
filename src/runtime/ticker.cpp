#include "runtime/ticker.h"

#include <sys/resource.h>

#include "runtime/clock.h"
#include "runtime/process.h"

namespace fulcrum::runtime {
namespace {

// A thread that stays out of the kernel is spared most of the probes.
constexpr Nanos quiet_after = 50 * millisecond;
constexpr Nanos slow_probe_interval = 40 * millisecond;
constexpr Nanos switch_rate_window = 20 * millisecond;
// Each switch re-arms the perf event, at a cost of microseconds in a virtual machine.
constexpr Nanos often_between_switches = 500 * microsecond;

}  // namespace

bool Ticker::start(wire::PerfNotice& notice, TimeSplit& split, Nanos least_until_first) {
    const wire::Control& control = process.control();
    // A trace has ticks only with --sample.
    if (control.period == 0) return true;
    notice_ = &notice;
    notice_seen_ = 0;
    notice.want(shuns_perf_ ? 0 : tick_signal);
    tid_ = static_cast<int>(raw_syscall(SYS_gettid));
    // A thread shorter than the period is sampled in proportion to its length only if its first tick is at random.
    // The timer is looked at only on the kernel's own ticks, and those fall at random already.
    const Nanos first =
        std::max(least_until_first, saturating_sub(scatter(now(), control.period), control.kernel_tick));
    const bool started = tick_by_timer(first);
    split.start_with_timer(period_);
    return started || control.tick_source != wire::TickSource::timer;
}

void Ticker::stop() {
    if (has_timer_) raw_syscall(SYS_timer_delete, timer_);
    has_timer_ = uses_perf_ = false;
}

void Ticker::stop_perf_event(bool for_good) {
    if (notice_ == nullptr) return;
    shuns_perf_ = shuns_perf_ || (for_good && process.control().tick_source != wire::TickSource::perf_only);
    notice_->want(0);
    await_collector([&] { return recording() && wire::PerfNotice::ticks_for(notice_->read(), tid_); });
}

bool Ticker::had_steady_perf() {
    const uint64_t notice = notice_ != nullptr ? notice_->read() : 0;
    has_news_ = std::exchange(notice_seen_, notice) != notice || has_news_;
    return uses_perf_ && !has_news_;
}

void Ticker::adjust(Nanos processor_time, bool saw_kernel, uint32_t hand_overs, TimeSplit& split) {
    const wire::Control& control = process.control();
    if (control.tick_source == wire::TickSource::timer) return;
    if (saw_kernel || !uses_perf_) kernel_seen_at_ = processor_time;
    // In a causal run the perf event stops for each dark phase, which the thread must notice soon.
    const bool quiet = !control.causal && processor_time > kernel_seen_at_ + quiet_after;
    const bool used_perf = uses_perf_;
    if (std::exchange(has_news_, false)) uses_perf_ = wire::PerfNotice::ticks_for(notice_seen_, tid_);
    if (uses_perf_ && !used_perf) {
        period_ = control.period;
        split.start(period_);
    }
    if (uses_perf_ && (!used_perf || quiet != probes_slowly_)) arm_probe(quiet);
    if (!uses_perf_ && used_perf) tick_by_timer(control.period);
    if (processor_time - rate_checked_at_ >= switch_rate_window) watch_switch_rate(processor_time, hand_overs);
}

void Ticker::watch_switch_rate(Nanos processor_time, uint32_t hand_overs) {
    rusage usage = {};
    raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    const long total = usage.ru_nvcsw + usage.ru_nivcsw;
    const Nanos ran = processor_time - std::exchange(rate_checked_at_, processor_time);
    const Nanos between = ran / (total - std::exchange(switches_, total) + 1);
    const Nanos often = often_between_switches * (switches_often_ ? 2 : 1);
    switches_often_ = between < often;
    if (process.causal == nullptr) return;
    // Short segments need no fine ticks. But a thread that wakes by the clock can fall in step with the kernel's.
    const Nanos time = now();
    const bool is_busy = time - std::exchange(rate_checked_when_, time) < ran + ran / 2;
    const Nanos segment = ran / (Nanos{hand_overs - std::exchange(hand_overs_, hand_overs)} + 1);
    switches_often_ = between < often / 2 || (is_busy && segment < often / 2);
}

bool Ticker::set_timer(Nanos first, Nanos interval) {
    if (process.control().tick_source == wire::TickSource::perf_only) return false;
    if (!has_timer_) {
        sigevent delivery = {};
        delivery.sigev_value.sival_ptr = reinterpret_cast<void*>(wire::tick_mark);
        delivery.sigev_signo = tick_signal;
        delivery.sigev_notify = SIGEV_THREAD_ID;
        delivery._sigev_un._tid = tid_;
        has_timer_ = raw_syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &delivery, &timer_) == 0;
    }
    const itimerspec times = {to_timespec(interval), to_timespec(first)};
    return has_timer_ && raw_syscall(SYS_timer_settime, timer_, 0, &times, nullptr) == 0;
}

void Ticker::arm_probe(bool slow) {
    probes_slowly_ = slow;
    const wire::Control& control = process.control();
    const Nanos interval = std::max(2 * control.period, slow ? slow_probe_interval : control.kernel_tick);
    set_timer(interval, interval);
}

bool Ticker::tick_by_timer(Nanos first) {
    const wire::Control& control = process.control();
    const bool is_set = set_timer(first, control.period);
    period_ = is_set ? std::max(control.period, control.kernel_tick) : control.period;
    return is_set;
}

}  // namespace fulcrum::runtime
