#include "collect/remote/remote_code.h"

namespace fulcrum::collect {

void RemoteCode::add(Mapping mapping) {
    const auto same = by_start_.find(mapping.start);
    if (same != by_start_.end() && same->second.mapping.end == mapping.end &&
        same->second.mapping.offset == mapping.offset && same->second.mapping.path == mapping.path) {
        return;
    }
    by_start_.erase(by_start_.lower_bound(mapping.start), by_start_.lower_bound(mapping.end));
    const uint64_t start = mapping.start;
    by_start_[start] = {std::move(mapping), std::nullopt};
}

void RemoteCode::refresh(int tid, Nanos now) {
    if (now < refreshed_at_ + 50 * millisecond) return;
    refreshed_at_ = now;
    for (Mapping& mapping : read_mappings(tid)) {
        if (mapping.executable) add(std::move(mapping));
    }
}

RemoteCode::Location RemoteCode::locate(uint64_t address, int tid, Modules& modules) {
    auto after = by_start_.upper_bound(address);
    if (after == by_start_.begin() || address >= (--after)->second.mapping.end) return {};
    Entry& entry = after->second;
    if (!entry.location) {
        const Module* module = modules.mapped(tid, entry.mapping);
        const auto start =
            module != nullptr && module->file ? module->file->address_of_code(entry.mapping.offset) : std::nullopt;
        entry.location = start ? Location{module, entry.mapping.start - *start, true} : Location{nullptr, 0, true};
    }
    return *entry.location;
}

}  // namespace fulcrum::collect
