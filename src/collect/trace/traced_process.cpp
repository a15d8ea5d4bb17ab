#include "collect/trace/traced_process.h"

#include <cstring>

#include "binary/symbol_table.h"
#include "collect/event_bytes.h"

namespace fulcrum::collect {
namespace {

constexpr size_t most_remembered = 100'000;

}  // namespace

// Recursion can make paths without end, so past a limit only their innermost part is kept.
recording::Id CallSites::id_of(std::vector<recording::Id> frames) {
    constexpr size_t depth_past_limit = 3;
    if (ids_.size() >= most_remembered && !ids_.contains(frames))
        frames.resize(std::min(frames.size(), depth_past_limit));
    const auto [entry, added] = ids_.try_emplace(frames, static_cast<recording::Id>(ids_.size() + 1));
    if (added) writer_.write(recording::CallSite{{}, entry->second, std::move(frames)});
    return entry->second;
}

recording::Id CallSites::mpi_context(recording::Id call, recording::Id site, recording::Id before) {
    const auto [entry, added] =
        mpi_contexts_.try_emplace({call, site, before}, static_cast<recording::Id>(mpi_contexts_.size() + 1));
    if (added) writer_.write(recording::MpiContext{{}, entry->second, call, site, before});
    return entry->second;
}

void TracedProcess::load(const wire::ModuleLoaded& event, const Module& module, const SharedPlan& plan) {
    modules_[event.start] = {event.end, event.bias, &module, &plan};
}

void TracedProcess::unload(uint64_t start) {
    modules_.erase(start);
    region_names_.clear();
    recent_mpi_callers.clear();
    sites_by_hash_.clear();
}

const TracedProcess::Loaded* TracedProcess::loaded_at(uint64_t address) const {
    auto after = modules_.upper_bound(address);
    return after != modules_.begin() && address < (--after)->second.end ? &after->second : nullptr;
}

const Module* TracedProcess::module_at(uint64_t address) const {
    const Loaded* loaded = loaded_at(address);
    return loaded != nullptr ? loaded->module : nullptr;
}

uint32_t TracedProcess::watcher_of(uint64_t address) const {
    const Loaded* loaded = loaded_at(address);
    if (loaded == nullptr) return 0;
    const auto found = loaded->plan->watched_returns.find(static_cast<uint32_t>(address - loaded->bias));
    return found != loaded->plan->watched_returns.end() ? found->second : 0;
}

uint32_t TracedProcess::traced_function_at(uint64_t address) const {
    const Loaded* loaded = loaded_at(address);
    if (loaded == nullptr) return 0;
    const auto part = loaded->plan->traced_code.upper_bound(address - loaded->bias);
    return part != loaded->plan->traced_code.end() && part->second.first <= address - loaded->bias ? part->second.second
                                                                                                   : 0;
}

recording::Id TracedProcess::call_site(std::string_view addresses) {
    if (addresses.empty()) return 0;
    if (sites_by_hash_.size() > most_remembered) sites_by_hash_.clear();
    recording::Id& id = sites_by_hash_[std::hash<std::string_view>()(addresses)];
    if (id != 0) return id;
    std::vector<recording::Id> frames;
    for (size_t i = 0; i < frame_count(addresses); ++i) {
        const wire::Frame frame = frame_in(addresses, i);
        if (frame.module == wire::python_module) {
            const auto code = python_by_address_.find(frame.address);
            if (++i < frame_count(addresses) && code != python_by_address_.end())
                frames.push_back(python_frame(*code->second, frame_in(addresses, i).address));
            continue;
        }
        const Loaded* loaded = loaded_at(frame.address);
        if (loaded != nullptr && !loaded->module->is_runtime)
            frames.push_back(recorder_.frame(*loaded->module, frame.address - loaded->bias));
    }
    return id = sites_.id_of(std::move(frames));
}

void TracedProcess::place_python(uint64_t address, const PythonFunction& function) {
    if (!python_by_address_.insert_or_assign(address, &function).second) sites_by_hash_.clear();
}

recording::Id TracedProcess::python_frame(const PythonFunction& function, uint32_t instruction) {
    return recorder_.frame(function, instruction, is_attached ? pid_ : 0);
}

std::string_view TracedProcess::region_name(std::string_view start, uint64_t code) {
    const Loaded* loaded = code != 0 ? loaded_at(code) : nullptr;
    if (loaded == nullptr) return start;
    std::string& name = region_names_[std::hash<std::string_view>()(start) + code];
    if (name.empty()) name = recorder_.name_after_code(start, loaded->module, code - loaded->bias);
    return name;
}

void TracedProcess::name_lock(uint64_t address) {
    // Each takes a search of the module's symbols.
    constexpr size_t most_named = 256;
    const Loaded* loaded = loaded_at(address);
    if (loaded == nullptr || !loaded->module->file || named_locks_.size() == most_named ||
        !named_locks_.insert(address).second)
        return;
    if (const auto file = loaded->module->file->reopen())
        recorder_.writer().write(
            recording::Variable{{}, key, address, binary::variable_at(*file, address - loaded->bias)});
}

// The runtime remembers far fewer objects than these two tables hold, and names again any that it has forgotten.
void TracedProcess::name_file(uint64_t object, std::string_view path) {
    if (files_.size() > most_remembered) older_files_ = std::exchange(files_, {});
    const std::string_view kind = path.substr(0, path.find(":["));
    files_[object] = recorder_.name(kind == "socket" ? "[sockets]" : kind == "pipe" ? "[pipes]" : path);
}

recording::Id TracedProcess::file_named(uint64_t object) const {
    for (const auto* table : {&files_, &older_files_}) {
        if (const auto found = table->find(object); found != table->end()) return found->second;
    }
    return 0;
}

}  // namespace fulcrum::collect
