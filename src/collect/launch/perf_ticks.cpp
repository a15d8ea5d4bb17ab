#include "collect/launch/perf_ticks.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

Descriptor open_signalling_event(int tid, Nanos period, int signal) {
    Descriptor event = open_perf_event(tick_event(period), tid, -1);
    const f_owner_ex owner = {F_OWNER_TID, tid};
    const bool is_ready = event && !is_scarce(event) && fcntl(event.get(), F_SETOWN_EX, &owner) == 0 &&
                          fcntl(event.get(), F_SETSIG, signal) == 0 && fcntl(event.get(), F_SETFL, O_ASYNC) == 0;
    return is_ready ? std::move(event) : Descriptor();
}

}  // namespace

void PerfTicks::start(const Process& process, int tid, Nanos period, wire::PerfNotice& notice) {
    if (const int wanted = notice.wanted(); wanted != signal_) {
        pause(notice);
        event_ = Descriptor();
        signal_ = wanted;
    }
    if (is_running_ || is_refused_ || signal_ == 0) return;
    if (const int seen_here = event_ ? 0 : process.own_pid_namespace ? thread_known_inside_as(process.pid, tid) : tid)
        event_ = open_signalling_event(seen_here, period, signal_);
    is_refused_ = !event_;
    if (is_refused_) return;
    notice.post(tid);
    is_running_ = notice.wanted() == signal_ && ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0) == 0;
    if (!is_running_) notice.post(0);
}

void PerfTicks::pause(wire::PerfNotice& notice) {
    if (!std::exchange(is_running_, false)) return;
    ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0);
    notice.post(0);
}

void PerfTicks::vary(int tid, Nanos period, wire::PerfNotice& notice) {
    constexpr unsigned samples_between_changes = 64;
    if (!is_running_ || samples_ < samples_between_changes) return;
    samples_ = 0;
    const Nanos seed = read_clock();
    uint64_t next = period - period / 16 + (hash_bytes(&seed, sizeof seed) >> 16) % (period / 8 + 1);
    ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &next);
    notice.post(tid);
}

}  // namespace fulcrum::collect
