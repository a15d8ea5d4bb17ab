#include "plugins/devices/hip/timing.h"

#include <unistd.h>

#include <cmath>
#include <tuple>

namespace fulcrum::plugins::devices {

struct Stream {
    uint32_t number = next_queue();
    // Once a kernel has been timed by its packet, the next ones need no events.
    std::atomic<bool> shows_packets = false;
    Nanos last_kernel_ended = 0;
};

namespace {

struct Device {
    std::vector<hipEvent_t> spare_events;
    // HIP tells only the time between two events, and in a float. So they are measured from one that is recent.
    hipEvent_t anchor = nullptr;
    uint64_t anchor_time = second;
    DeviceClock clock;
};

constinit Mutex devices_mutex;
auto& known_devices = *new std::map<int, Device>;
auto& streams = *new std::map<std::tuple<int, hipStream_t, pid_t>, Stream>;

// The runtime's own timing needs no fence, which would flush the device's caches. Older ones lack the flag.
bool create_event(hipEvent_t& event) {
    constexpr unsigned without_system_fence = 0x20000000;
    return HIP(EventCreateWithFlags)(&event, without_system_fence) == hipSuccess ||
           HIP(EventCreateWithFlags)(&event, hipEventDefault) == hipSuccess;
}

Device& device_numbered(int number) {
    const auto [entry, added] = known_devices.try_emplace(number);
    std::array<char, 256> name = {};
    if (added && host->traces && HIP(DeviceGetName)(name.data(), name.size() - 1, number) == hipSuccess)
        emit(wire::DeviceNamed{static_cast<uint16_t>(number), hip}, bytes_of_text(name.data()));
    return entry->second;
}

int64_t time_between(hipEvent_t from, hipEvent_t to) {
    float milliseconds = 0;
    static_cast<void>(HIP(EventElapsedTime)(&milliseconds, from, to));
    return static_cast<int64_t>(static_cast<double>(milliseconds) * millisecond);
}

bool has_events(const Item& item) { return item.events.pair[0] != nullptr; }

// hipEventQuery would end a capture that is under way in another stream.
Outcome read_events(Item& item, bool has_times) {
    const KeepingLastError keeping;
    auto& [first, last] = item.events.pair;
    float elapsed = 0;
    const hipError_t status = HIP(EventElapsedTime)(&elapsed, first, last);
    if (status != hipSuccess) return status == hipErrorNotReady ? Outcome::running : Outcome::untimed;
    if (has_times) return Outcome::timed;
    const std::lock_guard lock(devices_mutex);
    Device& device = known_devices[item.work.device];
    const uint64_t began = device.anchor_time + (device.anchor != nullptr ? time_between(device.anchor, first) : 0);
    const Nanos duration = std::llround(std::max<double>(elapsed, 0) * millisecond);
    const Nanos earliest = std::max(item.called, item.events.stream->last_kernel_ended);
    device.clock.bound(began, earliest, std::max(item.called, host_time() - duration));
    item.work.began = device.clock.on_host(began);
    item.work.ended = item.work.began + duration;
    if (device.anchor == nullptr || began > device.anchor_time + 100 * millisecond) {
        std::swap(device.anchor, first);
        device.anchor_time = began;
    }
    return Outcome::timed;
}

void warn_of_missing_packet(bool had_events) {
    static std::array<std::atomic<bool>, 2> has_warned = {};
    warn_once(has_warned[had_events ? 1 : 0],
              had_events
                  ? "has HIP kernels whose times include their launch on the host, since the device's own "
                    "could not be read. That takes ROCm 5.6 or later, and none of AMD's profilers in the process."
                  : "has HIP kernels whose times could not be read, so their counts are low.");
}

}  // namespace

// Work that is being captured into a graph does not run now.
bool begin_timing(Item& item, hipStream_t stream) {
    const KeepingLastError keeping;
    int number = 0;
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    if (HIP(GetDevice)(&number) != hipSuccess) {
        static std::atomic<bool> has_warned = false;
        warn_once(
            has_warned,
            "uses HIP, which finds no device, so only its host code is profiled. The amdgpu driver may be missing, "
            "or this user may not open /dev/kfd.");
        return false;
    }
    if (HIP(StreamIsCapturing)(stream, &capture) != hipSuccess || capture != hipStreamCaptureStatusNone) return false;
    // An event belongs to the current device, and changing that would change the program.
    if (symbol<"hipGetStreamDeviceId">.address != nullptr &&
        call_library<"hipGetStreamDeviceId", int>(stream) != number) {
        static std::atomic<bool> has_warned = false;
        warn_once(has_warned,
                  "gives HIP work for a stream of another device than the current one. That work is not timed.");
        return false;
    }
    const pid_t owner = stream == hipStreamPerThread ? gettid() : 0;
    const std::lock_guard lock(devices_mutex);
    Device& device = device_numbered(number);
    item.work.device = number;
    Timers& timers = item.events;
    timers.stream = &streams[{number, stream, owner}];
    item.work.queue = timers.stream->number;
    item.called = host_time();
    if (timers.is_one_kernel && timers.stream->shows_packets) return true;
    for (hipEvent_t& event : timers.pair) {
        if (device.spare_events.empty() && !create_event(event)) return false;
        if (event == nullptr) event = device.spare_events.back(), device.spare_events.pop_back();
    }
    return HIP(EventRecord)(timers.pair[0], stream) == hipSuccess;
}

bool end_timing(const Item& item, hipStream_t stream) {
    if (!has_events(item)) return true;
    const KeepingLastError keeping;
    return HIP(EventRecord)(item.events.pair[1], stream) == hipSuccess;
}

void give_back(const Item& item) {
    const std::lock_guard lock(devices_mutex);
    for (hipEvent_t event : item.events.pair) {
        if (event != nullptr) known_devices[item.work.device].spare_events.push_back(event);
    }
}

bool finish_item(Item& item) {
    Timers& timers = item.events;
    const Outcome by_packet = read_times(timers.packet, item.work);
    if (by_packet == Outcome::running) return false;
    const Outcome by_events = has_events(item) ? read_events(item, by_packet == Outcome::timed) : Outcome::untimed;
    if (by_events == Outcome::running) return false;
    if (by_packet == Outcome::timed) timers.stream->last_kernel_ended = item.work.ended;
    if (timers.is_one_kernel) timers.stream->shows_packets = by_packet == Outcome::timed;
    if (timers.is_one_kernel && by_packet != Outcome::timed) warn_of_missing_packet(by_events == Outcome::timed);
    if (by_packet == Outcome::timed || by_events == Outcome::timed) report(item.work, item.name);
    if (by_events == Outcome::timed) give_back(item);
    return true;
}

void forget_current_device() {
    Items::collect();
    int number = 0;
    if (const std::lock_guard lock(devices_mutex); HIP(GetDevice)(&number) == hipSuccess) known_devices.erase(number);
}

}  // namespace fulcrum::plugins::devices
