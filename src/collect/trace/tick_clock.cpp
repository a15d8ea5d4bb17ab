#include "collect/trace/tick_clock.h"

#include "base/clock.h"
#include "base/files.h"
#include "cpu/ticks.h"

namespace fulcrum::collect {

TickClock::TickClock(Nanos origin) : origin_(origin), first_(read()) {}

// The quickest of a few tries is one that nothing interrupted.
TickClock::Reading TickClock::read() const {
    Reading best = {};
    uint64_t quickest = UINT64_MAX;
    for (int tries = 0; tries < 4; ++tries) {
        const uint64_t before = wire::read_ticks();
        const Nanos time = read_clock();
        const uint64_t taken = wire::read_ticks() - before;
        if (taken < quickest) best = {before + taken / 2, time - origin_};
        quickest = std::min(quickest, taken);
    }
    return best;
}

Nanos TickClock::synchronise() {
    const Reading last = read();
    const double period = static_cast<double>(last.time - first_.time) / static_cast<double>(last.ticks - first_.ticks);
    scale_ = {last.ticks, static_cast<int64_t>(last.time), static_cast<int64_t>(period * TickScale::one)};
    return last.time;
}

// The kernel withdraws the source if it sees the processors disagree.
bool ticks_are_steady() {
    const std::string sources = read_line("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    return sources.empty() || sources.find(wire::clock_source) != std::string::npos;
}

}  // namespace fulcrum::collect
