#include "collect/remote/remote_code.h"

#include "base/clock.h"

namespace fulcrum::collect {

static bool has_file(const Mapping& mapping) {
    return mapping.path.starts_with("/") && !mapping.path.starts_with("//anon") &&
           !mapping.path.starts_with("/anon_hugepage");
}

void RemoteCode::add(Mapping mapping) {
    const auto same = by_start_.find(mapping.start);
    if (same != by_start_.end() && same->second.mapping.end == mapping.end &&
        same->second.mapping.offset == mapping.offset && same->second.mapping.path == mapping.path) {
        return;
    }
    by_start_.erase(by_start_.lower_bound(mapping.start), by_start_.lower_bound(mapping.end));
    const uint64_t start = mapping.start;
    // Nobody takes those of a process that has the runtime.
    constexpr size_t most_new = 4096;
    if (has_file(mapping) && new_mappings_.size() < most_new) new_mappings_.push_back(mapping);
    by_start_[start] = {std::move(mapping), std::nullopt, {}};
}

void RemoteCode::refresh(int tid, Nanos now) {
    if (now < refreshed_at_ + 50 * millisecond) return;
    refreshed_at_ = now;
    const std::vector<Mapping> all = read_mappings(tid);
    for (auto mapping = all.begin(); mapping != all.end(); ++mapping) {
        if (!mapping->executable) continue;
        add(*mapping);
        Entry& entry = by_start_[mapping->start];
        if (has_file(*mapping) || !entry.neighbours.empty()) continue;
        if (mapping != all.begin() && has_file(mapping[-1])) entry.neighbours.push_back(mapping[-1]);
        if (mapping + 1 != all.end() && has_file(mapping[1])) entry.neighbours.push_back(mapping[1]);
        if (!entry.neighbours.empty()) entry.location.reset();
    }
}

// To get huge pages, a program may copy its code to anonymous memory at the same address.
RemoteCode::Location RemoteCode::moved_from_neighbour(const Entry& entry, int tid, Modules& modules) {
    const Mapping& moved = entry.mapping;
    for (const Mapping& neighbour : entry.neighbours) {
        const Module* module = modules.mapped(tid, neighbour);
        if (module == nullptr || !module->file) continue;
        for (const GElf_Phdr& segment : module->file->segments()) {
            const uint64_t first = segment.p_offset / page_size() * page_size();
            if (segment.p_type != PT_LOAD || neighbour.offset - first >= segment.p_offset + segment.p_filesz - first)
                continue;
            const uint64_t bias = neighbour.start - (segment.p_vaddr - segment.p_offset + neighbour.offset);
            const auto has_code_at = [&](uint64_t address) { return module->file->is_executable(address - bias); };
            // Its first page may begin with something else.
            if (has_code_at(moved.start) || has_code_at(moved.start + page_size())) return {module, bias, true};
        }
    }
    return {nullptr, 0, true};
}

RemoteCode::Location RemoteCode::locate(uint64_t address, int tid, Modules& modules) {
    auto after = by_start_.upper_bound(address);
    if (after == by_start_.begin() || address >= (--after)->second.mapping.end) return {};
    Entry& entry = after->second;
    if (!entry.location) {
        const Module* module = modules.mapped(tid, entry.mapping);
        const auto start =
            module != nullptr && module->file ? module->file->address_of_code(entry.mapping.offset) : std::nullopt;
        entry.location =
            start ? Location{module, entry.mapping.start - *start, true} : moved_from_neighbour(entry, tid, modules);
    }
    return *entry.location;
}

RemoteCode::Location RemoteCode::find(uint64_t address, int tid, Modules& modules) {
    if (const Location found = locate(address, tid, modules); found.executable) return found;
    refresh(tid, read_clock());
    return locate(address, tid, modules);
}

}  // namespace fulcrum::collect
