#include "analysis/frames.h"

#include <fmt/core.h>

#include <bit>

namespace fulcrum::analysis {
namespace {

using recording::CallableKind;
using recording::Label;

const char* name_of(Label label) {
    switch (label) {
        case Label::kernel: return "[kernel]";
        case Label::start_up: return "[start-up]";
        case Label::unsampled: return "[not sampled]";
        case Label::ready: return "[waiting for a processor]";
        case Label::too_deep: return "[cut at 1024 frames]";
        case Label::unknown_callers: return "[unknown callers]";
        case Label::wait_not_seen: return "[waiting, stack not seen]";
        case Label::gil: return "[waiting for the GIL]";
        default: return "[unknown]";
    }
}

}  // namespace

std::vector<NamedPlace> places_in(const Catalog& catalog, recording::Id id) {
    const recording::Frame& frame = catalog.frames[id];
    const std::string module = file_name(catalog.modules[frame.module].path);
    const std::vector<recording::Place>& recorded = catalog.places[id].places;
    if (recorded.empty())
        return {{{frame.module != 0 ? fmt::format("{}+{:#x}", module, frame.address) : name_of(frame.label), module}}};
    std::vector<NamedPlace> places;
    for (auto place = recorded.rbegin(); place != recorded.rend(); ++place) {
        const recording::Function& function = catalog.functions[place->function];
        places.push_back(
            {{function.name, frame.module != 0 ? module : "[jit]", catalog.files[function.file].path, function.line},
             place->file,
             place->file != 0 ? place->line : 0});
    }
    return places;
}

Function called_function(const Catalog& catalog, recording::Id id) {
    const recording::Callable& callable = catalog.callables[id];
    if (callable.kind >= CallableKind::library_call)
        return {callable.name, callable.kind == CallableKind::library_call ? "[library]"
                               : callable.kind == CallableKind::wrapper    ? "[wrapped]"
                                                                           : ""};
    const recording::Frame& frame = catalog.frames[id];
    const std::string module = file_name(catalog.modules[frame.module].path);
    const std::vector<recording::Place>& places = catalog.places[id].places;
    if (places.empty())
        return {frame.module != 0 ? fmt::format("{}+{:#x}", module, frame.address) : "[unknown]", module};
    const recording::Function& function = catalog.functions[places.back().function];
    return {function.name, module, catalog.files[function.file].path, function.line};
}

Annotation named_annotation(const Catalog& catalog, const recording::Annotation& annotation) {
    Annotation named = {catalog.names[annotation.name].text, annotation.text};
    if (annotation.kind == wire::NoteKind::integer) named.value = static_cast<int64_t>(annotation.bits);
    if (annotation.kind == wire::NoteKind::real) named.value = std::bit_cast<double>(annotation.bits);
    return named;
}

}  // namespace fulcrum::analysis
