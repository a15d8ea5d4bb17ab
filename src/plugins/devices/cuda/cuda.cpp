// CUDA, by CUPTI's callbacks for the calls and its activity records for the work. The driver loads this as it starts.
#include <cupti.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <string>

#include "plugins/devices/cuda/rules.h"

#define CUPTI(name) FULCRUM_ORIGINAL(cupti##name)

namespace fulcrum::plugins::devices {
namespace {

constexpr auto cuda = wire::Backend::cuda;
constexpr size_t buffer_size = 1 << 20;

constinit uint32_t owner = 0;
constinit thread_local unsigned callbacks_open = 0;
constinit thread_local Effect open_effect = Effect::none;

// The fields that are read have kept their places in every version of these since CUDA 11.
using Kernel = CUpti_ActivityKernel6;
using Copy = CUpti_ActivityMemcpy4;
using PeerCopy = CUpti_ActivityMemcpyPtoP3;
using Fill = CUpti_ActivityMemset3;

DeviceKind kind_of(uint8_t copy) {
    switch (copy) {
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return DeviceKind::to_device;
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return DeviceKind::to_host;
        case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN:
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return DeviceKind::some_copy;
        default: return DeviceKind::on_device;
    }
}

// One that had not finished at exit has no times.
template <class Record>
void report_record(const Record& record, DeviceKind kind, uint64_t bytes, const char* name = nullptr) {
    if (record.start != 0 && record.end >= record.start)
        report({record.start, record.end, bytes, record.correlationId, record.streamId,
                static_cast<uint16_t>(record.deviceId), cuda, kind},
               name != nullptr ? name : "");
}

void take_record(const CUpti_Activity& record) {
    if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const auto& kernel = reinterpret_cast<const Kernel&>(record);
        report_record(kernel, DeviceKind::kernel, 0, kernel.name);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const auto& copy = reinterpret_cast<const Copy&>(record);
        report_record(copy, kind_of(copy.copyKind), copy.bytes);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const auto& copy = reinterpret_cast<const PeerCopy&>(record);
        report_record(copy, DeviceKind::on_device, copy.bytes);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        const auto& fill = reinterpret_cast<const Fill&>(record);
        report_record(fill, DeviceKind::fill, fill.bytes);
    }
}

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
    *buffer = static_cast<uint8_t*>(std::calloc(1, buffer_size));
    *size = *buffer != nullptr ? buffer_size : 0;
    *most_records = 0;
}

void take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/, size_t filled) {
    for (CUpti_Activity* record = nullptr;
         filled != 0 && CUPTI(ActivityGetNextRecord)(buffer, filled, &record) == CUPTI_SUCCESS;)
        take_record(*record);
    std::free(buffer);
    size_t dropped = 0;
    if (CUPTI(ActivityGetNumDroppedRecords)(context, stream, &dropped) == CUPTI_SUCCESS && dropped != 0)
        host->warn("made CUPTI drop records for lack of memory, so counts of kernels and copies are low.");
}

Api api_of(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name) {
    struct alignas(8) Known {
        Api api;
        bool is_set = false;
    };
    static constinit std::array<std::atomic<Known>, 4096> known = {};
    const size_t index = 2 * size_t{id} + (domain == CUPTI_CB_DOMAIN_RUNTIME_API ? 1 : 0);
    if (index >= known.size()) return Api(name);
    if (!known[index].load(std::memory_order_relaxed).is_set) known[index] = {Api(name), true};
    return known[index].load(std::memory_order_relaxed).api;
}

// CUPTI hands over only full buffers by itself, and a process that is killed loses the rest.
bool is_time_to_flush() {
    static std::atomic<Nanos> last = 0;
    const Nanos time = host_time();
    if (time - last <= 250 * millisecond) return false;
    last = time;
    return true;
}

void on_callback(void* /*own*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    const bool enters = call.callbackSite == CUPTI_API_ENTER;
    const Api api = api_of(domain, id, call.functionName);
    const bool failed =
        !enters && call.functionReturnValue != nullptr && *static_cast<const int*>(call.functionReturnValue) != 0;
    if (!enters && !failed) api.follow_pinning(call.functionParams);
    // The call that started the driver has no entry.
    if (enters ? callbacks_open++ != 0 : callbacks_open == 0 || --callbacks_open != 0) return;
    if (!api.is_worth_tracing) return;
    if (enters) {
        open_effect = api.effect_with(call.functionParams);
        return begin_call(call.functionName, open_effect, cuda, api.launches ? call.correlationId : 0);
    }
    if (open_effect == Effect::waits && (!host->traces || is_time_to_flush())) CUPTI(ActivityFlushAll)(0);
    end_call(0, failed);
}

// The one that the program has loaded comes first, since a process can have only one.
void* load_cupti() {
    const char* home = std::getenv("CUDA_HOME");
    const std::string root = home != nullptr ? home : "/usr/local/cuda";
    for (const int flags : {RTLD_NOW | RTLD_NOLOAD, RTLD_NOW}) {
        for (const std::string& folder : {std::string(), root + "/lib64/", root + "/extras/CUPTI/lib64/"}) {
            for (const char* version : {".13", ".12", ""}) {
                if (void* library = dlopen((folder + "libcupti.so" + version).c_str(), flags)) return library;
            }
        }
    }
    dlerror();
    return nullptr;
}

CUptiResult subscribe() {
    CUpti_SubscriberHandle subscriber = nullptr;
    CUptiResult result = CUPTI(Subscribe)(&subscriber, on_callback, nullptr);
    if (result != CUPTI_SUCCESS) return result;
    result = CUPTI(ActivityRegisterTimestampCallback)(host_time);
    if (result == CUPTI_SUCCESS) result = CUPTI(ActivityRegisterCallbacks)(give_buffer, take_buffer);
    for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}) {
        if (result == CUPTI_SUCCESS) result = CUPTI(ActivityEnable)(kind);
    }
    for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        if (result == CUPTI_SUCCESS) result = CUPTI(EnableDomain)(1, subscriber, domain);
    }
    if (result != CUPTI_SUCCESS) return CUPTI(Unsubscribe)(subscriber), result;

    owner = *host->process_key;
    std::atexit([] {
        if (*host->process_key == owner) CUPTI(ActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    });
    return result;
}

std::string why_not_profiled() {
    void* library = load_cupti();
    if (library == nullptr) return "libcupti was not found. Set CUDA_HOME, or put its folder on LD_LIBRARY_PATH";
    for (Symbol* one = Symbol::first; one != nullptr; one = one->next) {
        if ((one->address = dlsym(library, one->name)) == nullptr)
            return std::string("its libcupti has no ") + one->name + ". Use that of CUDA 11.6 or later";
    }
    const CUptiResult result = subscribe();
    const char* name = "an unknown error";
    if (result == CUPTI_SUCCESS) return "";
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return "another profiler holds CUPTI. Run it without that one";
    CUPTI(GetResultString)(result, &name);
    return std::string("CUPTI gave ") + name + ". Its version must be no newer than the driver's";
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library /*library*/) {
    host = own_host;
}

// CUDA goes on either way.
FULCRUM_PLUGIN_EXPORT int InitializeInjection() {
    static std::atomic<bool> has_started = false;
    if (has_started.exchange(true)) return 1;
    if (const std::string why = why_not_profiled(); !why.empty())
        host->warn(("uses CUDA, but only its host code is profiled, because " + why + ".").c_str());
    if (host->traces) emit(wire::DeviceNamed{0, cuda});
    return 1;
}

}  // namespace fulcrum::plugins::devices
