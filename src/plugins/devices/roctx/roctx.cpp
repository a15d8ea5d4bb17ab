// The functions of roctx.h, which are the same in roctracer's library and in rocprofiler-sdk's.
#include <unistd.h>

#include "plugins/devices/ranges.h"

namespace fulcrum::plugins::devices {
namespace {

void roctx_mark(const char* name) {
    note(wire::NoteKind::mark, name);
    call_library<"roctxMarkA">(name);
}

int roctx_push(const char* name) {
    begin_region(wire::Category::roctx, name, nullptr);
    return call_library<"roctxRangePushA", int>(name);
}

int roctx_pop() {
    host->end_region();
    return call_library<"roctxRangePop", int>();
}

uint64_t roctx_start(const char* name) {
    const auto number = call_library<"roctxRangeStartA", uint64_t>(name);
    start_range(number, name != nullptr ? name : "", wire::Category::roctx);
    return number;
}

void roctx_stop(uint64_t number) {
    end_range(number);
    call_library<"roctxRangeStop">(number);
}

// 0 stands for every thread of the process.
template <Text Name, wire::NoteKind ForAll, wire::NoteKind ForOne>
int roctx_switch(uint64_t thread) {
    static std::atomic<bool> has_warned = false;
    if (thread == 0 || thread == static_cast<uint64_t>(gettid())) {
        note(thread == 0 ? ForAll : ForOne, "");
    } else if (host->traces && !has_warned.exchange(true)) {
        host->warn("asked ROCTx to pause or resume another thread than the caller, which is ignored.");
    }
    return call_library<Name, int>(thread);
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    using enum wire::NoteKind;
    start(own_host, library);
    host->redirect(
        library,
        std::array{
            redirection("roctxMarkA", roctx_mark), redirection("roctxRangePushA", roctx_push),
            redirection("roctxRangePop", roctx_pop), redirection("roctxRangeStartA", roctx_start),
            redirection("roctxRangeStop", roctx_stop),
            redirection("roctxProfilerPause", roctx_switch<"roctxProfilerPause", stop_process, stop_thread>),
            redirection("roctxProfilerResume", roctx_switch<"roctxProfilerResume", start_process, start_thread>)});
}

}  // namespace fulcrum::plugins::devices
