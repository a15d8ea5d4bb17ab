#include "plugins/devices/hsa/signals.h"

#include <mutex>
#include <unordered_map>

namespace fulcrum::plugins::devices {

struct Stamps {
    hsa_signal_t signal;
    hsa_agent_t agent;
    Nanos submitted;
    Outcome outcome = Outcome::running;
    Nanos began = 0;
    Nanos ended = 0;
};

namespace {

constinit Mutex signals_mutex;
auto& running_by_signal = *new std::unordered_map<uint64_t, Watch>;
constinit DeviceClock system_clock;
// A forked child does not have the memory of its parent's signals.
constinit std::atomic<uint32_t> signals_owner = 0;

bool has_completed(const Stamps& stamps) { return HSA(signal_load_scacquire)(stamps.signal) < 1; }

// In ticks of HSA's system clock. The end is 0 if there are none.
std::pair<uint64_t, uint64_t> ticks_of(const Stamps& stamps) {
    hsa_amd_profiling_dispatch_time_t kernel = {};
    hsa_amd_profiling_async_copy_time_t copied = {};
    const bool is_copy = stamps.agent.handle == 0;
    if ((is_copy ? HSA(amd_profiling_get_async_copy_time)(stamps.signal, &copied)
                 : HSA(amd_profiling_get_dispatch_time)(stamps.agent, stamps.signal, &kernel)) != HSA_STATUS_SUCCESS)
        return {};
    return is_copy ? std::pair(copied.start, copied.end) : std::pair(kernel.start, kernel.end);
}

Outcome take_times(Stamps& stamps) {
    // Far more than HSA's error in converting a device's ticks.
    constexpr Nanos slack = 100 * microsecond;
    const auto [start, end] = ticks_of(stamps);
    uint64_t rate = 0;
    uint64_t ticks = 0;
    HSA(system_get_info)(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &rate);
    const Nanos before = host_time();
    HSA(system_get_info)(HSA_SYSTEM_INFO_TIMESTAMP, &ticks);
    const Nanos after = host_time();
    if (start == 0 || end < start || rate == 0) return Outcome::untimed;
    const auto nanos = [&](uint64_t count) { return count / rate * second + count % rate * second / rate; };
    system_clock.bound(nanos(ticks), before, after);
    stamps.began = system_clock.on_host(nanos(start));
    stamps.ended = system_clock.on_host(nanos(end));
    // A device that was not asked for times leaves those of the signal's earlier use.
    return stamps.began + slack + (after - before) >= stamps.submitted ? Outcome::timed : Outcome::untimed;
}

void settle(Stamps& stamps) { stamps.outcome = has_completed(stamps) ? take_times(stamps) : Outcome::untimed; }

void settle_signal(hsa_signal_t signal) {
    if (const auto found = running_by_signal.extract(signal.handle)) settle(*found.mapped());
}

}  // namespace

Watch watch(hsa_signal_t signal, hsa_agent_t agent) {
    if (signal.handle == 0) return nullptr;
    const std::lock_guard lock(signals_mutex);
    if (signals_owner.exchange(*host->process_key) != *host->process_key) running_by_signal.clear();
    settle_signal(signal);
    // One that counts several pieces of work keeps the times of only the last.
    if (HSA(signal_load_scacquire)(signal) != 1) return nullptr;
    return running_by_signal[signal.handle] = std::make_shared<Stamps>(Stamps{signal, agent, host_time()});
}

void release_signal(hsa_signal_t signal) {
    if (signals_owner != *host->process_key) return;
    const std::lock_guard lock(signals_mutex);
    settle_signal(signal);
}

void release_all_signals() {
    if (signals_owner != *host->process_key) return;
    const std::lock_guard lock(signals_mutex);
    for (const auto& [signal, stamps] : running_by_signal) settle(*stamps);
    running_by_signal.clear();
}

Outcome read_times(const Watch& watched, wire::DeviceWork& work) {
    if (watched == nullptr) return Outcome::untimed;
    const std::lock_guard lock(signals_mutex);
    if (watched->outcome == Outcome::running && has_completed(*watched)) settle_signal(watched->signal);
    work.began = watched->began;
    work.ended = watched->ended;
    return watched->outcome;
}

}  // namespace fulcrum::plugins::devices
