#include "plugins/devices/hip/timing.h"

#include <unistd.h>

#include <cmath>
#include <tuple>

namespace fulcrum::plugins::devices {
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
auto& stream_numbers = *new std::map<std::tuple<int, hipStream_t, pid_t>, uint32_t>;

void warn_once(std::atomic<bool>& has_warned, const char* text) {
    if (!has_warned.exchange(true)) host->warn(text);
}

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

}  // namespace

// Work that is being captured into a graph does not run now.
bool begin_timing(Launched<EventPair>& item, hipStream_t stream) {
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
    uint32_t& queue = stream_numbers[{number, stream, owner}];
    item.work.queue = queue = queue != 0 ? queue : next_queue();
    for (hipEvent_t& event : item.events) {
        if (device.spare_events.empty() && !create_event(event)) return false;
        if (event == nullptr) event = device.spare_events.back(), device.spare_events.pop_back();
    }
    item.called = host_time();
    return HIP(EventRecord)(item.events[0], stream) == hipSuccess;
}

bool end_timing(const Launched<EventPair>& item, hipStream_t stream) {
    const KeepingLastError keeping;
    return HIP(EventRecord)(item.events[1], stream) == hipSuccess;
}

void give_back(const Launched<EventPair>& item) {
    const std::lock_guard lock(devices_mutex);
    for (hipEvent_t event : item.events) {
        if (event != nullptr) known_devices[item.work.device].spare_events.push_back(event);
    }
}

// hipEventQuery would end a capture that is under way in another stream.
bool finish_item(Launched<EventPair>& item) {
    const KeepingLastError keeping;
    float elapsed = 0;
    const hipError_t status = HIP(EventElapsedTime)(&elapsed, item.events[0], item.events[1]);
    if (status != hipSuccess) return status != hipErrorNotReady;
    {
        const std::lock_guard lock(devices_mutex);
        Device& device = known_devices[item.work.device];
        const uint64_t began =
            device.anchor_time + (device.anchor != nullptr ? time_between(device.anchor, item.events[0]) : 0);
        const Nanos duration = std::llround(std::max<double>(elapsed, 0) * millisecond);
        device.clock.bound(began, item.called, std::max(item.called, host_time() - duration));
        item.work.began = device.clock.on_host(began);
        item.work.ended = item.work.began + duration;
        if (device.anchor == nullptr || began > device.anchor_time + 100 * millisecond) {
            std::swap(device.anchor, item.events[0]);
            device.anchor_time = began;
        }
    }
    report(item.work, item.name);
    give_back(item);
    return true;
}

void forget_current_device() {
    Items::collect();
    int number = 0;
    if (const std::lock_guard lock(devices_mutex); HIP(GetDevice)(&number) == hipSuccess) known_devices.erase(number);
}

}  // namespace fulcrum::plugins::devices
