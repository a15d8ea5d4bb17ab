#include "analysis/events/symbol_index.h"

#include "analysis/frames.h"

namespace fulcrum::analysis {

void SymbolIndex::begin_recording(const Source& source) {
    const Catalog& catalog = source.catalog();
    source_ = &source;
    threads_.clear();
    tasks_.clear();
    sampled_.clear();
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
    const recording::Thread& record = source_->catalog().threads[id];
    // A thread has one id for each program that it has run, and another for a trace's samples.
    const auto [known, is_first] = tasks_.try_emplace({record.pid, record.tid, record.process_name}, entry->second);
    if (!is_first) return entry->second = known->second;
    symbols_.threads.push_back({record.pid, record.tid, record.name, record.process_name, record.rank});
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

const std::vector<uint32_t>& SymbolIndex::sampled_places(recording::Id frame) {
    std::vector<uint32_t>& found = sampled_[frame];
    if (!found.empty()) return found;
    const Catalog& catalog = source_->catalog();
    for (const NamedPlace& named : places_in(catalog, frame))
        found.push_back(place({function(named.function), file(catalog.files[named.file].path), named.line}));
    return found;
}

SymbolIndex::Callee SymbolIndex::define_callee(uint64_t frame) {
    const auto id = static_cast<recording::Id>(frame < callees_.size() ? frame : 0);
    const Catalog& catalog = source_->catalog();
    return callees_[id] = {function(called_function(catalog, id)),
                           catalog.callables[id].kind == recording::CallableKind::function_part};
}

}  // namespace fulcrum::analysis
