#include "collect/sample/perf_ticks.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

Descriptor open_signalling_event(int tid, Nanos period, int signal) {
    Descriptor event = open_perf_event(tick_event(period), tid, -1);
    const f_owner_ex owner = {F_OWNER_TID, tid};
    if (event && is_scarce(event)) {
        errno = EMFILE;
        return Descriptor();
    }
    const bool is_ready = event && fcntl(event.get(), F_SETOWN_EX, &owner) == 0 &&
                          fcntl(event.get(), F_SETSIG, signal) == 0 && fcntl(event.get(), F_SETFL, O_ASYNC) == 0;
    return is_ready ? std::move(event) : Descriptor();
}

}  // namespace

int PerfTicks::start(const Thread& thread, Nanos period, wire::PerfNotice& notice) {
    if (const int wanted = notice.wanted(); wanted != signal_) {
        pause(notice);
        event_ = Descriptor();
        signal_ = wanted;
    }
    if (is_running_ || is_refused_ || signal_ == 0 || thread.tid < 0) return 0;
    if (!event_) event_ = open_signalling_event(thread.tid, period, signal_);
    is_refused_ = !event_;
    if (is_refused_) return errno;
    notice.post(thread.own_tid);
    if (notice.wanted() == signal_) {
        is_running_ = ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0) == 0;
        is_refused_ = !is_running_;
    }
    if (!is_running_) notice.post(0);
    return is_refused_ ? errno : 0;
}

void PerfTicks::pause(wire::PerfNotice& notice) {
    if (!std::exchange(is_running_, false)) return;
    ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0);
    notice.post(0);
}

void PerfTicks::vary(const Thread& thread, Nanos period, wire::PerfNotice& notice) {
    constexpr unsigned samples_between_changes = 64;
    if (!is_running_ || samples_ < samples_between_changes) return;
    samples_ = 0;
    uint64_t next = period - period / 16 + scatter(read_clock(), period / 8 + 1);
    ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &next);
    notice.post(thread.own_tid);
}

}  // namespace fulcrum::collect
