// A pause spins, but it is not the program's work, so the clocks of processor time leave it out. Otherwise work that
// runs until such a clock reaches a value would get shorter for being paused.
#include <sys/resource.h>
#include <sys/times.h>

#include <ctime>

#include "runtime/causal/pause_time.h"
#include "runtime/memory.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

Nanos paused_in_thread() { return this_thread.block != nullptr ? this_thread.block->causal.account.spun() : 0; }

// Pauses are timed by another clock, so the difference could otherwise fall by a little.
Nanos without_pauses(Nanos time, bool is_thread, std::atomic<Nanos> ShownTimes::*which) {
    // A child of a fork that bypassed libc has its parent's totals.
    if (process.owns_rings == nullptr || !*process.owns_rings) return time;
    const Nanos paused = is_thread ? paused_in_thread() : paused_in_process.load();
    ShownTimes& shown = is_thread ? shown_in_thread : shown_in_process;
    const Nanos own = saturating_sub(time, paused);
    Nanos latest = shown.*which;
    while (latest < own && !(shown.*which).compare_exchange_weak(latest, own)) {
    }
    return std::max(latest, own);
}

// pthread_getcpuclockid and clock_getcpuclockid give the complement of an id, above three bits for the kind.
bool is_own(clockid_t clock, bool of_thread) {
    constexpr clockid_t per_thread = 4;
    constexpr clockid_t scheduler_time = 2;
    if (clock >= 0) return clock == (of_thread ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID);
    if ((clock & 7) != (scheduler_time | (of_thread ? per_thread : 0))) return false;
    const int thread = this_thread.block != nullptr ? static_cast<int>(this_thread.block->causal.account.id()) : 0;
    return ~(clock >> 3) == 0 || ~(clock >> 3) == (of_thread ? thread : process.pid);
}

}  // namespace

FULCRUM_WRAP(int, clock_gettime, (clockid_t clock, timespec* time)) {
    const bool is_thread = is_own(clock, true);
    if (process.causal == nullptr || (!is_thread && !is_own(clock, false))) return next_clock_gettime(clock, time);
    const int result = next_clock_gettime(clock, time);
    if (result == 0) *time = to_timespec(without_pauses(from_timespec(*time), is_thread, &ShownTimes::clock));
    return result;
}

FULCRUM_WRAP(clock_t, clock, ()) {
    const clock_t time = next_clock();
    if (process.causal == nullptr || time < 0) return time;
    return static_cast<clock_t>(without_pauses(time * microsecond, false, &ShownTimes::clock) / microsecond);
}

FULCRUM_WRAP(int, getrusage, (int who, rusage* usage)) {
    const int result = next_getrusage(who, usage);
    if (process.causal == nullptr || result != 0 || who == RUSAGE_CHILDREN) return result;
    timeval& user = usage->ru_utime;
    const Nanos time =
        without_pauses(user.tv_sec * second + user.tv_usec * microsecond, who == RUSAGE_THREAD, &ShownTimes::usage);
    user = {static_cast<time_t>(time / second), static_cast<suseconds_t>(time % second / microsecond)};
    return 0;
}

FULCRUM_WRAP(clock_t, times, (tms * used)) {
    // USER_HZ, which is the same on every Linux.
    constexpr Nanos tick = 10 * millisecond;
    const clock_t result = next_times(used);
    if (process.causal != nullptr && is_readable(used) && result != -1)
        used->tms_utime =
            static_cast<clock_t>(without_pauses(used->tms_utime * tick, false, &ShownTimes::usage) / tick);
    return result;
}

}  // namespace fulcrum::runtime
