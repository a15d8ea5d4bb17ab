#include "collect/causal/scope.h"

#include "base/source_paths.h"

namespace fulcrum::collect {
namespace {

// With no line tables, only the name tells that a function came from a system header.
bool is_library_name(std::string_view name) {
    return name.starts_with("std::") || name.starts_with("__gnu_cxx::") || name.starts_with("core::");
}

// These are under everything, and `--function main` does not mean them.
bool is_start_up(std::string_view name) {
    return name == "_start" || name.starts_with("__libc_start") || name == "start_thread";
}

}  // namespace

uint32_t Scope::define_target(const Module& module, CatalogWriter& catalog, const binary::Place& place,
                              const std::vector<size_t>& matches) {
    const bool named_as_function = !matches.empty() && !selection_.names_a_line(matches.front());
    const bool wants_function = by_ == Granularity::function || (by_ == Granularity::unspecified && named_as_function);
    const bool is_function = wants_function || place.line == 0;
    const binary::Place start = {place.function, place.function->file, place.function->line};
    const recording::Place defined = catalog.define(&module, is_function ? start : place);
    // A line is one target however many functions are made from it.
    const auto key = std::tuple(is_function, is_function ? defined.function : 0, defined.file, defined.line);
    const std::lock_guard lock(mutex_);
    const auto [entry, added] = ids_.try_emplace(key, static_cast<uint32_t>(targets_.size() + 1));
    if (added)
        targets_.push_back({{{}, entry->second, is_function, defined},
                            {},
                            is_function && !wants_function ? file_name(module.path) : ""});
    targets_[entry->second - 1].selected_by.insert(matches.begin(), matches.end());
    return entry->second;
}

wire::Targets Scope::targets_at(const Module& module, binary::SourceMap& source, CatalogWriter& catalog,
                                uint64_t address) {
    wire::Targets found;
    for (const binary::Place& place : source.places_at(address)) {
        if (is_start_up(place.function->name)) break;
        const std::vector<size_t> matches = selection_.matches(place);
        const bool users_own = source.has_lines() ? !place.file.empty() && !is_system_source(place.file)
                                                  : !is_library_name(place.function->name);
        if (users_own && module.file->is_program())
            return {define_target(module, catalog, place, matches), found.library};
        if (!matches.empty() && found.library == 0) found.library = define_target(module, catalog, place, matches);
    }
    return found;
}

void Scope::add_function_at(const Module& module, binary::SourceMap& source, CatalogWriter& catalog, uint64_t address) {
    std::map<uint64_t, uint64_t>& mapped = mapped_[module.key];
    const auto is_mapped = [&](uint64_t at) {
        const auto after = mapped.upper_bound(at);
        return after != mapped.begin() && at < std::prev(after)->second;
    };
    if (is_mapped(address)) return;
    // Done first, so that a line shared by several functions is named after the one that was seen to run.
    if (targets_at(module, source, catalog, address) == wire::Targets{} && !module.file->is_program()) return;

    std::vector<wire::ScopeRange> found;
    for (const binary::AddressRange& piece : source.pieces_around(address)) {
        if (is_mapped(piece.start)) continue;
        mapped[piece.start] = piece.end;
        const wire::Targets targets = targets_at(module, source, catalog, piece.start);
        const auto size = static_cast<uint32_t>(piece.end - piece.start);
        if (!found.empty() && found.back().targets == targets &&
            found.back().start + found.back().size == piece.start) {
            found.back().size += size;
        } else if (targets != wire::Targets{}) {
            found.push_back({module.key, piece.start, size, targets});
        }
    }
    const std::lock_guard lock(mutex_);
    ranges_.insert(ranges_.end(), found.begin(), found.end());
}

void Scope::publish(wire::ScopeMap& map, bool even_if_unchanged) {
    const std::lock_guard lock(mutex_);
    if (ranges_sorted_ == ranges_.size() && !even_if_unchanged) return;
    const auto fresh = ranges_.begin() + static_cast<ptrdiff_t>(std::exchange(ranges_sorted_, ranges_.size()));
    std::sort(fresh, ranges_.end());
    std::inplace_merge(ranges_.begin(), fresh, ranges_.end());
    map.publish(ranges_);
}

std::optional<Scope::Target> Scope::target(uint32_t id) const {
    const std::lock_guard lock(mutex_);
    return id >= 1 && id <= targets_.size() ? std::optional(targets_[id - 1]) : std::nullopt;
}

bool Scope::overflowed() const {
    const std::lock_guard lock(mutex_);
    return ranges_.size() > wire::ScopeMap::capacity;
}

}  // namespace fulcrum::collect
