// HIP, by a pair of events around each launch and copy.
//
// Its tracing interfaces change their layouts from one ROCm to the next, and these functions do not.
#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier)
#endif
#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <cmath>
#include <tuple>

#include "plugins/devices/pending.h"

#define HIP(name) FULCRUM_ORIGINAL(hip##name)

namespace fulcrum::plugins::devices {
namespace {

constexpr auto hip = wire::Backend::hip;

struct Device {
    std::vector<hipEvent_t> spare_events;
    // HIP tells only the time between two events, and in a float. So they are measured from one that is recent.
    hipEvent_t anchor = nullptr;
    uint64_t anchor_time = second;
    DeviceClock clock;
};

using EventPair = std::array<hipEvent_t, 2>;

constinit Mutex devices_mutex;
auto& known_devices = *new std::map<int, Device>;
auto& stream_numbers = *new std::map<std::tuple<int, hipStream_t, pid_t>, uint32_t>;

// The plugin's own errors must not be the ones that the program finds. One of the program's is left in place.
// Libraries also ask how the very last call went, so that is one which succeeds.
class KeepingLastError {
public:
    ~KeepingLastError() {
        int number = 0;
        if (before_ == hipSuccess) static_cast<void>(HIP(GetLastError)());
        static_cast<void>(HIP(GetDevice)(&number));
    }

private:
    hipError_t before_ = HIP(PeekAtLastError)();
};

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
    item.work.queue = stream_numbers.try_emplace({number, stream, owner}, stream_numbers.size() + 1).first->second;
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

int64_t time_between(hipEvent_t from, hipEvent_t to) {
    float milliseconds = 0;
    static_cast<void>(HIP(EventElapsedTime)(&milliseconds, from, to));
    return static_cast<int64_t>(static_cast<double>(milliseconds) * millisecond);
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

using Items = PendingWork<EventPair, finish_item>;

constexpr int absent = -1;

template <int Place>
auto argument_at(const auto& arguments, auto otherwise) {
    if constexpr (Place == absent) {
        return otherwise;
    } else {
        return std::get<Place>(arguments);
    }
}

const char* kernel_name(const void* function, hipStream_t stream) { return HIP(KernelNameRefByPtr)(function, stream); }
const char* kernel_name(hipFunction_t function, hipStream_t /*stream*/) { return HIP(KernelNameRef)(function); }
const char* kernel_name(hipGraphExec_t /*graph*/, hipStream_t /*stream*/) { return "[graph]"; }

DeviceKind kind_of(DeviceKind kind) { return kind; }

DeviceKind kind_of(hipMemcpyKind kind) {
    return kind == hipMemcpyHostToDevice     ? DeviceKind::to_device
           : kind == hipMemcpyDeviceToHost   ? DeviceKind::to_host
           : kind == hipMemcpyDeviceToDevice ? DeviceKind::on_device
                                             : DeviceKind::some_copy;
}

template <Text Name, class Signature>
struct Wrapping;

template <Text Name, class... Parameters>
struct Wrapping<Name, hipError_t(Parameters...)> {
    // The forms for a default stream of each thread's own.
    static constexpr bool is_per_thread = std::string_view(Name.letters).ends_with("_spt");

    template <Effect Kind>
    static hipError_t plain(Parameters... arguments) {
        const bool collects = Kind == Effect::waits && !is_in_call();
        begin_call(Name.letters, Kind, hip);
        const auto result = call_library<Name, hipError_t>(arguments...);
        if (collects && result == hipSuccess) Items::collect();
        end_call(0, result != hipSuccess);
        return result;
    }

    // Numbers are the places of its parameters, from 0. A copy with no stream waits for its end, unless it stays on the
    // device.
    template <DeviceKind Kind, int Stream, int Size = absent, int Direction = absent, int Rows = absent,
              bool Waits = Stream == absent&& Kind != DeviceKind::fill>
    static hipError_t timed(Parameters... given) {
        if (is_in_call()) return call_library<Name, hipError_t>(given...);
        const std::tuple arguments = {given...};
        hipStream_t stream = argument_at<Stream>(arguments, hipStream_t());
        const auto legacy = reinterpret_cast<hipStream_t>(1);  // NOLINT(performance-no-int-to-ptr)
        if (stream == legacy) stream = nullptr;
        if (is_per_thread && stream == nullptr) stream = hipStreamPerThread;
        const uint64_t bytes = argument_at<Size>(arguments, 0) * argument_at<Rows>(arguments, 1);
        Launched<EventPair> item = {
            {0, 0, bytes, Items::next_launch(), 0, 0, hip, kind_of(argument_at<Direction>(arguments, Kind))}};
        const bool waits = Waits && (Stream != absent || item.work.kind != DeviceKind::on_device);
        begin_call(Name.letters, waits ? Effect::waits : Effect::none, hip, item.work.launch);
        const bool is_timed = begin_timing(item, stream);
        const auto result = call_library<Name, hipError_t>(given...);
        if (!is_timed || result != hipSuccess || !end_timing(item, stream)) {
            give_back(item);
        } else {
            if constexpr (Kind == DeviceKind::kernel) {
                const KeepingLastError keeping;
                const char* name = kernel_name(std::get<0>(arguments), stream);
                item.name = name != nullptr ? name : "?";
            }
            const bool collects = waits || item.work.launch % 16 == 0;
            Items::add(std::move(item));
            if (collects) Items::collect();
        }
        end_call(bytes, result != hipSuccess);
        return result;
    }
};

// It frees every event.
hipError_t reset_device() {
    Items::collect();
    int number = 0;
    if (const std::lock_guard lock(devices_mutex); HIP(GetDevice)(&number) == hipSuccess) known_devices.erase(number);
    return HIP(DeviceReset)();
}

// Templates of the same names stand in the way of decltype.
using Allocate = hipError_t(void**, size_t);
using AllocateWithFlags = hipError_t(void**, size_t, unsigned);
using LaunchTogether = hipError_t(const void*, dim3, dim3, void**, unsigned, hipStream_t);
using Launch = hipError_t(const void*, dim3, dim3, void**, size_t, hipStream_t);
using LaunchFromModuleTogether = hipError_t(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                            unsigned, hipStream_t, void**);
using CopySymbol = hipError_t(const void*, const void*, size_t, size_t, hipMemcpyKind);
using CopySymbolAsync = hipError_t(const void*, const void*, size_t, size_t, hipMemcpyKind, hipStream_t);

// Of hip_ext.h, which only HIP's own compiler can read.
using LaunchFromModule = hipError_t(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t,
                                    hipStream_t, void**, void**, hipEvent_t, hipEvent_t, uint32_t);

#define FULCRUM_CALL_AS(name, signature, effect) redirection(#name, Wrapping<#name, signature>::plain<Effect::effect>)
#define FULCRUM_CALL(name, effect) FULCRUM_CALL_AS(name, decltype(name), effect)
#define FULCRUM_WORK_AS(name, signature, ...) redirection(#name, Wrapping<#name, signature>::timed<__VA_ARGS__>)
#define FULCRUM_WORK(name, ...) FULCRUM_WORK_AS(name, decltype(name), __VA_ARGS__)

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    using enum DeviceKind;
    start(own_host, library);
    if (HIP(StreamIsCapturing) == nullptr || HIP(KernelNameRefByPtr) == nullptr)
        return host->warn("uses a HIP that is too old, so only its host code is profiled. Use ROCm 5 or later.");
    host->redirect(
        library,
        std::array{
            redirection("hipDeviceReset", reset_device),
            FULCRUM_CALL(hipDeviceSynchronize, waits),
            FULCRUM_CALL(hipStreamSynchronize, waits),
            FULCRUM_CALL(hipEventSynchronize, waits),
            FULCRUM_CALL(hipFree, waits),
            FULCRUM_CALL(hipStreamDestroy, waits),
            FULCRUM_CALL(hipHostFree, none),
            FULCRUM_CALL(hipStreamCreate, none),
            FULCRUM_CALL(hipStreamCreateWithFlags, none),
            FULCRUM_CALL(hipStreamWaitEvent, none),
            FULCRUM_CALL(hipModuleLoad, none),
            FULCRUM_CALL(hipModuleLoadData, none),
            FULCRUM_CALL_AS(hipStreamSynchronize_spt, decltype(hipStreamSynchronize), waits),
            FULCRUM_CALL_AS(hipMalloc, Allocate, none),
            FULCRUM_CALL_AS(hipHostMalloc, AllocateWithFlags, none),
            FULCRUM_CALL_AS(hipMallocManaged, AllocateWithFlags, none),
            FULCRUM_WORK_AS(hipLaunchKernel, Launch, kernel, 5),
            FULCRUM_WORK_AS(hipLaunchKernel_spt, Launch, kernel, 5),
            FULCRUM_WORK_AS(hipLaunchCooperativeKernel, LaunchTogether, kernel, 5),
            FULCRUM_WORK_AS(hipMemcpy_spt, decltype(hipMemcpy), some_copy, absent, 2, 3),
            FULCRUM_WORK_AS(hipMemcpyAsync_spt, decltype(hipMemcpyAsync), some_copy, 4, 2, 3),
            FULCRUM_WORK_AS(hipMemcpyToSymbol, CopySymbol, some_copy, absent, 2, 4),
            FULCRUM_WORK_AS(hipMemcpyFromSymbol, CopySymbol, some_copy, absent, 2, 4),
            FULCRUM_WORK_AS(hipMemcpyToSymbolAsync, CopySymbolAsync, some_copy, 5, 2, 4),
            FULCRUM_WORK_AS(hipMemcpyFromSymbolAsync, CopySymbolAsync, some_copy, 5, 2, 4),
            FULCRUM_WORK_AS(hipExtModuleLaunchKernel, LaunchFromModule, kernel, 8),
            FULCRUM_WORK_AS(
                _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
                LaunchFromModule, kernel, 8),
            FULCRUM_WORK_AS(hipModuleLaunchCooperativeKernel, LaunchFromModuleTogether, kernel, 8),
            FULCRUM_WORK_AS(hipLaunchCooperativeKernel_spt, LaunchTogether, kernel, 5),
            FULCRUM_WORK_AS(hipGraphLaunch_spt, decltype(hipGraphLaunch), kernel, 1),
            FULCRUM_WORK_AS(hipMemset_spt, decltype(hipMemset), fill, absent, 2),
            FULCRUM_WORK_AS(hipMemsetAsync_spt, decltype(hipMemsetAsync), fill, 3, 2),
            FULCRUM_WORK_AS(hipMemcpy2D_spt, decltype(hipMemcpy2D), some_copy, absent, 4, 6, 5),
            FULCRUM_WORK_AS(hipMemcpy2DAsync_spt, decltype(hipMemcpy2DAsync), some_copy, 7, 4, 6, 5),
            FULCRUM_WORK_AS(hipMemcpyToSymbol_spt, CopySymbol, some_copy, absent, 2, 4),
            FULCRUM_WORK_AS(hipMemcpyFromSymbol_spt, CopySymbol, some_copy, absent, 2, 4),
            FULCRUM_WORK_AS(hipMemcpyToSymbolAsync_spt, CopySymbolAsync, some_copy, 5, 2, 4),
            FULCRUM_WORK_AS(hipMemcpyFromSymbolAsync_spt, CopySymbolAsync, some_copy, 5, 2, 4),
            FULCRUM_WORK(hipExtLaunchKernel, kernel, 5),
            FULCRUM_WORK(hipModuleLaunchKernel, kernel, 8),
            FULCRUM_WORK(hipGraphLaunch, kernel, 1),
            FULCRUM_WORK(hipMemcpy, some_copy, absent, 2, 3),
            FULCRUM_WORK(hipMemcpyAsync, some_copy, 4, 2, 3),
            FULCRUM_WORK(hipMemcpyWithStream, some_copy, 4, 2, 3, absent, true),
            FULCRUM_WORK(hipMemcpy2D, some_copy, absent, 4, 6, 5),
            FULCRUM_WORK(hipMemcpy2DAsync, some_copy, 7, 4, 6, 5),
            FULCRUM_WORK(hipMemcpyHtoD, to_device, absent, 2),
            FULCRUM_WORK(hipMemcpyHtoDAsync, to_device, 3, 2),
            FULCRUM_WORK(hipMemcpyDtoH, to_host, absent, 2),
            FULCRUM_WORK(hipMemcpyDtoHAsync, to_host, 3, 2),
            FULCRUM_WORK(hipMemcpyDtoD, on_device, absent, 2),
            FULCRUM_WORK(hipMemcpyDtoDAsync, on_device, 3, 2),
            FULCRUM_WORK(hipMemcpyPeer, on_device, absent, 4),
            FULCRUM_WORK(hipMemcpyPeerAsync, on_device, 5, 4),
            FULCRUM_WORK(hipMemset, fill, absent, 2),
            FULCRUM_WORK(hipMemsetAsync, fill, 3, 2),
        });
}

}  // namespace fulcrum::plugins::devices
