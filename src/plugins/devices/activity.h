// The one model of a device: calls on the host, and the work that they put into its queues.
#pragma once

#include <ctime>

#include "plugins/plugin.h"

namespace fulcrum::plugins::devices {

using wire::DeviceKind;

enum class Effect : uint8_t {
    none,
    waits,           // For the device.
    may_wait,        // Only its length tells whether it did.
    may_await_room,  // The same, but only if its queue is full.
    prepares,        // It may start the device's own threads.
};

// They nest, and only the outermost counts. `launch` is 0 unless the call may put work into a queue.
bool is_in_call();
void begin_call(const char* name, Effect effect, wire::Backend backend, uint32_t launch = 0);
// `collect` is called if the call has waited, to report the work that has finished.
void end_call(uint64_t bytes = 0, bool failed = false, void (*collect)() = nullptr);

// Around a call that asks whether work has finished. To ask again and again, with nothing else done, is to wait.
void begin_poll();
void end_poll(const char* name, const void* subject, bool has_finished, void (*collect)());

// Before the call that waited for it ends.
void report(const wire::DeviceWork& work, std::string_view name);

inline void warn_once(std::atomic<bool>& has_warned, const char* text) {
    if (!has_warned.exchange(true)) host->warn(text);
}

// For wire::KernelShape. A block takes whole warps.
inline uint16_t occupancy(int resident_blocks, int threads, int warp_size, int most_threads) {
    const int64_t taken = int64_t{resident_blocks} * ((threads + warp_size - 1) / warp_size) * warp_size;
    return static_cast<uint16_t>(std::min<int64_t>(taken, most_threads) * wire::full_occupancy / most_threads);
}

inline Nanos host_time() {
    timespec time = {};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return from_timespec(time);
}

// From a device's clock to the host's. It moves only as far as it must, so it follows a drift too.
class DeviceClock {
public:
    // The device's `time` lies between these two of the host's.
    void bound(uint64_t time, Nanos earliest, Nanos latest) {
        if (!std::exchange(is_set_, true) || static_cast<int64_t>(time + offset_ - earliest) < 0)
            offset_ = earliest - time;
        if (static_cast<int64_t>(time + offset_ - latest) > 0) offset_ = latest - time;
    }

    Nanos on_host(uint64_t time) const { return time + offset_; }

private:
    uint64_t offset_ = 0;
    bool is_set_ = false;
};

}  // namespace fulcrum::plugins::devices
