#include "plugins/devices/hip/profiling.h"

#include <dlfcn.h>

#include "plugins/devices/hsa/queues.h"

namespace fulcrum::plugins::devices {
namespace {

using Tracer = int (*)(uint32_t domain, uint32_t operation, void* data);

// HIP has room for one, so the program's is called from here.
constinit std::atomic<Tracer> programs_tracer = nullptr;

// With no data it is a question, to which 0 means yes. The records are not read, since their layout changes.
int on_activity(uint32_t domain, uint32_t operation, void* data) {
    constexpr uint32_t device_work = 2;
    constexpr uint32_t dispatch = 0;
    const Tracer other = programs_tracer.load(std::memory_order_acquire);
    const int answer = other != nullptr ? other(domain, operation, data) : -1;
    return domain == device_work && operation == dispatch && data == nullptr ? 0 : answer;
}

void keep_tracer(Tracer tracer) { programs_tracer = tracer; }

// One that was linked in or preloaded may have taken the place before main, and HIP cannot be asked.
bool may_have_tracer() {
    if (dlsym(RTLD_DEFAULT, "roctracer_enable_domain_activity") != nullptr) return true;
    dlerror();
    return has_amds_profiler();
}

}  // namespace

void ask_for_signals(wire::Library library) {
    if (symbol<"hipRegisterTracerCallback">.address == nullptr || may_have_tracer()) return;
    call_library<"hipRegisterTracerCallback">(on_activity);
    host->redirect(library, std::array{redirection("hipRegisterTracerCallback", keep_tracer)});
}

}  // namespace fulcrum::plugins::devices
