// The functions of roctx.h, which are the same in roctracer's library and in rocprofiler-sdk's.
#include "plugins/devices/ranges.h"

namespace fulcrum::plugins::devices {
namespace {

void roctx_mark(const char* name) {
    note(wire::NoteKind::mark, name);
    call_library<"roctxMarkA">(name);
}

int roctx_push(const char* name) {
    host->begin_region(name, nullptr);
    return call_library<"roctxRangePushA", int>(name);
}

int roctx_pop() {
    host->end_region();
    return call_library<"roctxRangePop", int>();
}

uint64_t roctx_start(const char* name) {
    const auto number = call_library<"roctxRangeStartA", uint64_t>(name);
    start_range(number, name != nullptr ? name : "");
    return number;
}

void roctx_stop(uint64_t number) {
    end_range(number);
    call_library<"roctxRangeStop">(number);
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
    host->redirect(library,
                   std::array{redirection("roctxMarkA", roctx_mark), redirection("roctxRangePushA", roctx_push),
                              redirection("roctxRangePop", roctx_pop), redirection("roctxRangeStartA", roctx_start),
                              redirection("roctxRangeStop", roctx_stop)});
}

}  // namespace fulcrum::plugins::devices
