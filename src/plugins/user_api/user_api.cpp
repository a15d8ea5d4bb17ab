// Fills the callback table of rocprof-sys's or Omnitrace's user library, whether it is theirs or fulcrum's.
#include "wire/plugins/user_api.h"

#include "plugins/plugin.h"

namespace fulcrum::plugins::user_api {
namespace {

using namespace wire::user_api;
using wire::NoteKind;

void* (*find_point)(const char*) = nullptr;
void (*visit_point)(void*) = nullptr;
void (*mark_request)(void*, int, const uint64_t*) = nullptr;

template <class Given, class Kept>
void annotate_as(NoteKind kind, const char* name, const void* value) {
    const auto kept = static_cast<Kept>(*static_cast<const Given*>(value));
    host->note(static_cast<int>(kind), name, &kept);
}

void annotate(const Annotation& one) {
    if (one.name == nullptr || one.value == nullptr) return;
    switch (one.type) {
        case Annotation::text: return host->note(static_cast<int>(NoteKind::text), one.name, one.value);
        case Annotation::pointer: return annotate_as<intptr_t, int64_t>(NoteKind::integer, one.name, &one.value);
        case Annotation::size:
        case Annotation::uint64:
            if (*static_cast<const int64_t*>(one.value) < 0)
                return annotate_as<uint64_t, double>(NoteKind::real, one.name, one.value);
            [[fallthrough]];
        case Annotation::int64: return annotate_as<int64_t, int64_t>(NoteKind::integer, one.name, one.value);
        case Annotation::int32: return annotate_as<int32_t, int64_t>(NoteKind::integer, one.name, one.value);
        case Annotation::uint32: return annotate_as<uint32_t, int64_t>(NoteKind::integer, one.name, one.value);
        case Annotation::int16: return annotate_as<int16_t, int64_t>(NoteKind::integer, one.name, one.value);
        case Annotation::uint16: return annotate_as<uint16_t, int64_t>(NoteKind::integer, one.name, one.value);
        case Annotation::float64: return annotate_as<double, double>(NoteKind::real, one.name, one.value);
        case Annotation::float32: return annotate_as<float, double>(NoteKind::real, one.name, one.value);
        case Annotation::none: return;
    }
}

template <NoteKind Kind>
int switch_trace() {
    note(Kind, "");
    return success;
}

// In a causal run a region is also a request, whose latency is predicted.
template <NoteKind Kind>
int step_annotated(const char* name, Annotation* annotations, size_t count) {
    if (name == nullptr) return bad_value;
    if (Kind == NoteKind::push) note(Kind, name);
    if (host->traces && annotations != nullptr) std::for_each_n(annotations, count, annotate);
    if (Kind != NoteKind::push) note(Kind, name);
    if (void* point = host->traces ? nullptr : find_point(name))
        Kind == NoteKind::mark ? visit_point(point) : mark_request(point, Kind == NoteKind::pop ? 1 : 0, nullptr);
    return success;
}

template <NoteKind Kind>
int step(const char* name) {
    return step_annotated<Kind>(name, nullptr, 0);
}

template <class Function>
void find_in_runtime(Function& function, const char* name) {
    function = reinterpret_cast<Function>(host->find(host, name));
}

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    start(own_host, library);
    find_in_runtime(find_point, "fulcrum_progress_point_v1");
    find_in_runtime(visit_point, "fulcrum_progress_visit_v1");
    find_in_runtime(mark_request, "fulcrum_progress_request_v1");
    for (const char* name : {"rocprofsys_user_configure", "omnitrace_user_configure"}) {
        const auto configure = reinterpret_cast<Configure>(host->find(library, name));
        if (configure == nullptr) continue;
        configure(replace,
                  {switch_trace<NoteKind::start_process>, switch_trace<NoteKind::stop_process>,
                   switch_trace<NoteKind::start_thread>, switch_trace<NoteKind::stop_thread>, step<NoteKind::push>,
                   step<NoteKind::pop>, step<NoteKind::mark>, step_annotated<NoteKind::push>,
                   step_annotated<NoteKind::pop>, step_annotated<NoteKind::mark>},
                  nullptr);
    }
}

}  // namespace fulcrum::plugins::user_api
