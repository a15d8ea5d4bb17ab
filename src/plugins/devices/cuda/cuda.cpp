// CUDA's calls, by CUPTI's callbacks. The driver loads this as it starts.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <string>

#include "plugins/devices/cuda/records.h"
#include "plugins/devices/cuda/rules.h"

namespace fulcrum::plugins::devices {
namespace {

constinit uint32_t owner = 0;
constinit thread_local unsigned callbacks_open = 0;
constinit thread_local Effect open_effect = Effect::none;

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
    if (api.launches && !failed) note_launch();
    if (open_effect == Effect::waits) collect_after_wait();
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
    result = ask_for_records();
    for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        if (result == CUPTI_SUCCESS) result = CUPTI(EnableDomain)(1, subscriber, domain);
    }
    if (result != CUPTI_SUCCESS) return CUPTI(Unsubscribe)(subscriber), result;

    owner = *host->process_key;
    const auto at_end = [] { *host->process_key == owner ? collect_all() : void(); };
    std::atexit(at_end);
    host->at_sudden_exit(at_end);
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
