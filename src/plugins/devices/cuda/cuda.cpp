// CUDA's calls, by CUPTI's callbacks. The driver loads this as it starts.
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string>

#include "plugins/devices/cuda/records.h"
#include "plugins/devices/cuda/rules.h"

namespace fulcrum::plugins::devices {
namespace {

// In a domain of callbacks.
constexpr CUpti_CallbackId most_ids = 2048;

constinit uint32_t owner = 0;
// CUPTI serves one profiler at a time, and the program's own comes first.
constinit Mutex cupti_mutex;
constinit CUpti_SubscriberHandle subscriber = nullptr;
constinit std::atomic<bool> is_subscribed = false;
constinit bool is_wanted_by_program = false;
constinit std::atomic<bool> has_met_cupti = false;
constinit std::atomic<unsigned> calls_open = 0;
constinit thread_local unsigned callbacks_open = 0;
constinit thread_local bool is_call_followed = false;

Api api_of(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name) {
    struct alignas(8) Known {
        Api api;
        bool is_set = false;
    };
    static constinit std::array<std::atomic<Known>, 2 * size_t{most_ids}> known = {};
    const size_t index = 2 * size_t{id} + (domain == CUPTI_CB_DOMAIN_RUNTIME_API ? 1 : 0);
    if (index >= known.size()) return Api(name);
    if (!known[index].load(std::memory_order_relaxed).is_set) known[index] = {Api(name), true};
    return known[index].load(std::memory_order_relaxed).api;
}

void follow_call(const CUpti_CallbackData& call, const Api& api, int result) {
    const bool enters = call.callbackSite == CUPTI_API_ENTER;
    if (api.role == Api::Role::polls)
        return enters ? begin_poll()
                      : end_poll(call.functionName, Api::polled_in(call.functionParams), result != CUDA_ERROR_NOT_READY,
                                 collect_after_wait);
    if (!api.is_worth_tracing) return;
    if (!enters) return end_call(0, result != 0, collect_after_wait);
    begin_call(call.functionName, api.effect_with(call.functionParams), cuda, api.launches ? call.correlationId : 0);
}

void on_callback(void* /*own*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    const bool enters = call.callbackSite == CUPTI_API_ENTER;
    const Api api = api_of(domain, id, call.functionName);
    const int result =
        !enters && call.functionReturnValue != nullptr ? *static_cast<const int*>(call.functionReturnValue) : 0;
    if (!enters && result == 0) api.follow_pinning(call.functionParams);
    // The call that started the driver has no entry.
    if (enters ? callbacks_open++ != 0 : callbacks_open == 0 || --callbacks_open != 0) return;
    note_calling_thread();
    if (enters) is_call_followed = is_subscribed;
    if (!is_call_followed) return;
    if (enters) ++calls_open;
    follow_call(call, api, result);
    if (!enters) --calls_open;
}

void give_way() {
    const std::lock_guard lock(cupti_mutex);
    is_wanted_by_program = true;
    if (!is_subscribed.exchange(false) || *host->process_key != owner) return;
    // A thread that is in a call would never hear of its end.
    const timespec pause = to_timespec(millisecond);
    for (int tries = 0; tries < 1000 && calls_open != 0; ++tries) raw_syscall(SYS_nanosleep, &pause, nullptr);
    CUPTI(Unsubscribe)(subscriber);
    stop_records();
    host->warn(
        "starts a CUDA profiler of its own, such as torch.profiler, and CUPTI serves only one. From then on only its "
        "host code is profiled. Run it without that one.");
}

// Each of them takes at most four words.
template <Text Name>
CUptiResult after_giving_way(void* first, void* second, void* third, void* fourth) {
    give_way();
    return call_library<Name, CUptiResult>(first, second, third, fourth);
}

template <Text... Names>
void give_way_at(wire::Library library) {
    host->redirect(library, std::array{redirection(Names.letters, after_giving_way<Names>)...});
}

// Only the first copy counts.
void meet_cupti(wire::Library library) {
    if (has_met_cupti.exchange(true)) return;
    // The program may have opened it only to look.
    dlopen(host->path_of(library), RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    start(host, library);
    give_way_at<"cuptiSubscribe", "cuptiSubscribe_v2", "cuptiActivityRegisterCallbacks",
                "cuptiActivityRegisterTimestampCallback", "cuptiActivityEnable", "cuptiActivityEnableContext",
                "cuptiActivitySetAttribute", "cuptiFinalize">(library);
}

// The one that the program has loaded comes first, since a process can use only one.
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

// A framework asks many small questions for each launch, and a callback takes ten times as long as one.
CUptiResult ask_for_callbacks(CUpti_CallbackDomain domain) {
    const CUptiResult result = CUPTI(EnableDomain)(1, subscriber, domain);
    for (CUpti_CallbackId id = 1; id < most_ids && result == CUPTI_SUCCESS; ++id) {
        const char* name = nullptr;
        if (CUPTI(GetCallbackName)(domain, id, &name) == CUPTI_SUCCESS && name != nullptr &&
            !Api(name).is_worth_a_callback())
            CUPTI(EnableCallback)(0, subscriber, domain, id);
    }
    // The ids that do not exist have left an error, which is not the program's.
    CUPTI(GetLastError)();
    return result;
}

CUptiResult subscribe() {
    const std::lock_guard lock(cupti_mutex);
    if (is_wanted_by_program) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    CUptiResult result = CUPTI(Subscribe)(&subscriber, on_callback, nullptr);
    if (result != CUPTI_SUCCESS) return result;
    result = ask_for_records();
    for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        if (result == CUPTI_SUCCESS) result = ask_for_callbacks(domain);
    }
    if (result != CUPTI_SUCCESS) return CUPTI(Unsubscribe)(subscriber), result;

    owner = *host->process_key;
    is_subscribed = true;
    const auto at_end = [] {
        if (is_subscribed && *host->process_key == owner) collect_all();
    };
    std::atexit(at_end);
    host->at_sudden_exit(at_end);
    return result;
}

std::string why_not_profiled() {
    if (void* library = has_met_cupti ? nullptr : load_cupti()) meet_cupti(dlsym(library, "cuptiGetResultString"));
    if (!has_met_cupti) return "libcupti was not found. Set CUDA_HOME, or put its folder on LD_LIBRARY_PATH";
    for (const Symbol* one = Symbol::first; one != nullptr; one = one->next) {
        if (one->address == nullptr && one != &symbol<"cuptiSubscribe_v2">)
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

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    host = own_host;
    if (library != nullptr) meet_cupti(library);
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
