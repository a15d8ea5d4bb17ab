#include "analysis/stream/symbol_index.h"

#include <fmt/format.h>

#include "base/files.h"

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

void SymbolIndex::begin_recording(const Recording& recording) {
    const Catalog& catalog = recording.catalog();
    recording_ = &recording;
    sites_.begin_recording(catalog);
    threads_.clear();
    tasks_.clear();
    sampled_.clear();
    // Frames count from 1 with no gaps, so any higher one was never defined.
    callees_.assign(catalog.frames.all().size() + catalog.callables.all().size() + 1, {});
    for (const recording::Id changed : catalog.changed_files) {
        const uint32_t index = file(catalog.files[changed].path);
        symbols_.files[index].has_changed = true;
    }
    for (const auto& [where, text] : catalog.source) {
        const uint32_t index = file(catalog.files[where.first].path);
        Symbols::File& known = symbols_.files[index];
        // Recordings of two builds.
        if (known.lines.try_emplace(where.second, text).first->second != text) known.has_changed = true;
    }
}

uint32_t SymbolIndex::thread(recording::Id id) {
    const auto [entry, added] = threads_.try_emplace(id, symbols_.threads.size());
    if (!added) return entry->second;
    const recording::Thread& record = recording_->catalog().threads[id];
    const bool is_traced = record.image != 0;
    const bool is_selected = recording_->has_thread(id);

    // A thread has an id for each program that it has run. Its samples may have another than its calls.
    const auto key = std::tuple(record.pid, record.tid, record.process_name);
    for (auto [task, end] = tasks_.equal_range(key); task != end; ++task) {
        Symbols::Thread& known = symbols_.threads[task->second.thread];
        if (known.name != record.name && task->second.is_traced == is_traced) continue;
        if (is_traced) known.name = record.name;
        known.is_selected = known.is_selected || is_selected;
        task->second.is_traced = task->second.is_traced || is_traced;
        return entry->second = task->second.thread;
    }
    tasks_.emplace(key, Task{entry->second, is_traced});
    symbols_.threads.push_back({record.pid, record.tid, record.name, record.process_name, record.rank, is_selected});
    return entry->second;
}

uint32_t SymbolIndex::file(const std::string& path) {
    const auto [entry, added] = files_.try_emplace(path, symbols_.files.size());
    if (added) symbols_.files.push_back({path});
    return entry->second;
}

uint32_t SymbolIndex::function(const Function& function) {
    const uint32_t home = file(function.file);
    const auto [entry, added] =
        functions_.try_emplace({function.name, function.module, home, function.line}, symbols_.functions.size());
    if (added)
        symbols_.functions.push_back(
            {function.name, function.module, home, function.line, place({entry->second, home, function.line})});
    return entry->second;
}

uint32_t SymbolIndex::place(Symbols::Place place) {
    const auto [entry, added] = places_.try_emplace({place.function, place.file, place.line}, symbols_.places.size());
    if (added) symbols_.places.push_back(place);
    return entry->second;
}

// Outermost first, and never none.
std::vector<uint32_t> SymbolIndex::sampled_places(recording::Id id) {
    const Catalog& catalog = recording_->catalog();
    const recording::Frame& frame = catalog.frames[id];
    const std::string module = file_name(catalog.modules[frame.module].path);
    const std::vector<recording::Place>& recorded = catalog.places[id].places;
    if (recorded.empty()) {
        const std::string name =
            frame.module != 0 ? fmt::format("{}+{:#x}", module, frame.address) : name_of(frame.label);
        return {place({function({name, module})})};
    }
    std::vector<uint32_t> found;
    for (auto one = recorded.rbegin(); one != recorded.rend(); ++one) {
        const recording::Function& source = catalog.functions[one->function];
        const uint32_t holder =
            function({source.name, frame.module != 0 ? module : "[jit]", catalog.files[source.file].path, source.line});
        found.push_back(place({holder, file(catalog.files[one->file].path), one->file != 0 ? one->line : 0}));
    }
    return found;
}

uint32_t SymbolIndex::extend(uint32_t caller, recording::Id frame) {
    std::vector<uint32_t>& places = sampled_[frame];
    if (places.empty()) places = sampled_places(frame);
    for (const uint32_t one : places) caller = symbols_.stacks.child_of(caller, one);
    return caller;
}

SymbolIndex::Callee SymbolIndex::define_callee(uint64_t frame) {
    const auto id = static_cast<recording::Id>(frame < callees_.size() ? frame : 0);
    const Catalog& catalog = recording_->catalog();
    const uint32_t callee = function(called_function(catalog, id));
    const recording::Callable& callable = catalog.callables[id];
    wire::Category category = callable.category;
    if (category == wire::Category::host && callable.kind == CallableKind::region) category = wire::Category::user;
    if (symbols_.functions[callee].module == "[python]") category = wire::Category::python;
    return callees_[id] = {callee, symbols_.functions[callee].place, callable.kind == CallableKind::function_part,
                           category};
}

}  // namespace fulcrum::analysis
