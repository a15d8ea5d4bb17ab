#include "collect/causal/scope.h"

#include <fmt/core.h>

#include "base/short_name.h"
#include "binary/names.h"
#include "binary/polling_loop.h"

namespace fulcrum::collect {
namespace {

using recording::TargetKind;

// These are under everything, and `--function main` does not mean them.
bool is_start_up(std::string_view name) {
    return name == "_start" || name.starts_with("__libc_start") || name == "start_thread";
}

}  // namespace

Scope::Scope(const CausalOptions& options)
    : selection_(options),
      by_(options.by),
      inclusive_(options.inclusive),
      has_modules_(!options.modules.empty()),
      any_with_callees_(options.inclusive || !options.lines.empty()) {
    for (size_t index = 0; index < options.regions.size(); ++index) {
        const std::string& name = options.regions[index];
        add_target({{{}, 0, false, {}, TargetKind::region, name, 0, true},
                    name,
                    {selection_.index_of_region(index)},
                    {TargetKind::region, false, name}});
    }
}

// Adds to the one of the same name, if there is one.
uint32_t Scope::add_target(Target target) {
    const std::lock_guard lock(mutex_);
    const auto [entry, added] = ids_.try_emplace(target.name.key(), static_cast<uint32_t>(targets_.size() + 1));
    target.record.id = entry->second;
    added ? targets_.push_back(std::move(target)) : targets_[entry->second - 1].selected_by.merge(target.selected_by);
    return entry->second;
}

uint32_t Scope::id_of(const TargetName& name) const {
    const std::lock_guard lock(mutex_);
    const auto found = ids_.find(name.key());
    return found != ids_.end() ? found->second : 0;
}

uint32_t Scope::adopt(const TargetName& name, CatalogWriter& catalog) {
    const binary::SourceFunction function = {name.name, name.file, name.line};
    const bool is_code = name.kind == TargetKind::code;
    return add_target({{{},
                        0,
                        name.is_function,
                        is_code ? catalog.define(nullptr, {&function, name.file, name.line}) : recording::Place(),
                        name.kind,
                        is_code ? "" : name.name,
                        0,
                        counts_callees(name.selected_by)},
                       name.name,
                       {name.selected_by.begin(), name.selected_by.end()},
                       name});
}

// A line that is named means all that it does.
bool Scope::counts_callees(const std::vector<size_t>& matches) const {
    return inclusive_ || (by_ != Granularity::function && !matches.empty() && selection_.names_a_line(matches.front()));
}

uint32_t Scope::define_target(const Module& module, CatalogWriter& catalog, const binary::Place& place,
                              const std::vector<size_t>& matches, bool stands_for_lines) {
    const bool named_as_function = !matches.empty() && !selection_.names_a_line(matches.front());
    const bool wants_function =
        stands_for_lines || by_ == Granularity::function || (by_ == Granularity::unspecified && named_as_function);
    const bool is_function = wants_function || place.line == 0;
    const binary::Place start = {place.function, place.function->file, place.function->line};
    const binary::Place& own = is_function ? start : place;
    return add_target(
        {{{}, 0, is_function, catalog.define(&module, own), TargetKind::code, "", module.id, counts_callees(matches)},
         is_function ? short_name(place.function->name)
                     : fmt::format("{}:{}", file_name(std::string(place.file)), place.line),
         {matches.begin(), matches.end()},
         {TargetKind::code, is_function, place.function->name, file_name(module.path), std::string(own.file), own.line},
         is_function && !wants_function ? file_name(module.path) : "",
         stands_for_lines});
}

uint32_t Scope::link_to(const wire::ScopeLink& link) {
    const std::lock_guard lock(mutex_);
    const auto [entry, added] =
        link_numbers_.try_emplace({link.target, link.next, link.in_scope, link.with_callees}, links_.size() + 1);
    if (added) links_.push_back(link);
    return entry->second;
}

uint32_t Scope::link_at(const Module& module, binary::SourceMap& source, CatalogWriter& catalog, uint64_t address) {
    return link_of(module, catalog, source.places_at(address), mapped_[module.key].reach, source.has_lines());
}

uint32_t Scope::link_of(const Module& module, CatalogWriter& catalog, const std::vector<binary::Place>& places,
                        Selection::Reach reach, bool has_lines) {
    std::vector<wire::ScopeLink> found;
    bool is_placed = false;
    for (const binary::Place& place : places) {
        if (is_start_up(place.function->name)) break;
        const std::vector<size_t> matches = selection_.matches(place);
        const bool in_scope = selection_.has_in_scope(place, reach, has_lines);
        // A deep stack has more frames than a tick has room for targets.
        const bool is_wanted = !matches.empty() || (in_scope && !(inclusive_ && !selection_.empty()));
        if (is_wanted && (!is_placed || counts_callees(matches)))
            found.push_back({define_target(module, catalog, place, matches), 0, in_scope, counts_callees(matches)});
        if (in_scope && !is_placed && place.line != 0 && by_ == Granularity::unspecified && selection_.empty() &&
            !inclusive_)
            found.push_back({define_target(module, catalog, place, {}, true), 0, true, false});
        is_placed = is_placed || in_scope;
    }
    uint32_t first = 0;
    for (auto link = found.rbegin(); link != found.rend(); ++link)
        first = link_to({link->target, first, link->in_scope, link->with_callees});
    return first;
}

Scope::Mapped& Scope::meet(const Module& module, binary::SourceMap& source) {
    const auto [entry, added] = mapped_.try_emplace(module.key);
    if (!added) return entry->second;
    Selection::Reach& reach = entry->second.reach = selection_.reach_in(module.path, module.file->is_program());
    if (reach == Selection::Reach::all && source.lines_deferred()) source.load_lines();
    if (reach == Selection::Reach::where_sources_are && !source.has_lines()) reach = Selection::Reach::none;
    const std::vector<size_t> matches = selection_.matches_module(module.path);
    if (matches.empty()) return entry->second;

    const std::string name = file_name(module.path);
    const uint32_t id = add_target({{{}, 0, false, {}, TargetKind::module, name, module.id, inclusive_},
                                    name,
                                    {matches.begin(), matches.end()},
                                    {TargetKind::module, false, name}});
    const uint32_t link = link_to({id, 0, false, inclusive_});
    const std::lock_guard lock(mutex_);
    ranges_.push_back({module.key, wire::ScopeMap::whole_module, 1, link});
    return entry->second;
}

void Scope::add_polling_loop(const Module& module, uint64_t address) {
    const unwind::Bytes code = module.file->segment_at(address);
    const auto loop = binary::polling_loop_around({code.data, code.size}, code.address, address);
    if (!loop || !mapped_[module.key].polling_loops.insert(loop->start).second) return;
    const std::lock_guard lock(mutex_);
    ranges_.push_back(
        {wire::ScopeMap::polling_key(module.key), loop->start, static_cast<uint32_t>(loop->end - loop->start), 1});
}

void Scope::add_function_at(const Module& module, binary::SourceMap& source, CatalogWriter& catalog, uint64_t address) {
    Mapped& mapped = meet(module, source);
    add_polling_loop(module, address);
    const auto is_mapped = [&](uint64_t at) {
        const auto after = mapped.pieces.upper_bound(at);
        return after != mapped.pieces.begin() && at < std::prev(after)->second;
    };
    if (is_mapped(address)) return;
    // Done first, so that a line shared by several functions is named after the one that was seen to run.
    if (link_at(module, source, catalog, address) == 0 && mapped.reach == Selection::Reach::none) return;

    std::vector<wire::ScopeRange> found;
    for (const binary::AddressRange& piece : source.pieces_around(address)) {
        if (is_mapped(piece.start)) continue;
        mapped.pieces[piece.start] = piece.end;
        const uint32_t link = link_at(module, source, catalog, piece.start);
        const auto size = static_cast<uint32_t>(piece.end - piece.start);
        if (!found.empty() && found.back().link == link && found.back().start + found.back().size == piece.start) {
            found.back().size += size;
        } else if (link != 0) {
            found.push_back({module.key, piece.start, size, link});
        }
    }
    const std::lock_guard lock(mutex_);
    ranges_.insert(ranges_.end(), found.begin(), found.end());
}

// Each function stands in the map as a module of its own, whose addresses are its instructions.
void Scope::add_python(const Module& module, const PythonFunction& function, CatalogWriter& catalog) {
    if (!mapped_.try_emplace(function.key).second) return;
    const binary::SourceFunction source = function.source();
    for (size_t i = 0; i < function.lines.size(); ++i) {
        const auto [start, line] = function.lines[i];
        const uint32_t size = (i + 1 < function.lines.size() ? function.lines[i + 1].start : UINT32_MAX) - start;
        const uint32_t link =
            link_of(module, catalog, {{&source, source.file, line}}, selection_.reach_in(module.path, true), true);
        const std::lock_guard lock(mutex_);
        if (link != 0 && size != 0) ranges_.push_back({function.key, start, size, link});
    }
}

void Scope::add_kernel(const std::string& symbol) {
    const uint64_t key = hash_bytes(symbol.data(), symbol.size());
    const binary::SourceFunction function = {binary::source_name(symbol.c_str()), "", 0};
    const std::vector<size_t> matches = selection_.matches({&function});
    if (!mapped_.try_emplace(key).second ||
        (matches.empty() && !selection_.has_in_scope(binary::Place{&function}, Selection::Reach::all, false)))
        return;
    const uint32_t id = add_target({{{}, 0, false, {}, TargetKind::kernel, function.name, 0, false},
                                    short_name(function.name),
                                    {matches.begin(), matches.end()},
                                    {TargetKind::kernel, false, function.name}});
    const uint32_t link = link_to({id, 0, true, false});
    const std::lock_guard lock(mutex_);
    ranges_.push_back({key, 0, 1, link});
}

void Scope::publish(wire::ScopeMap& map, bool is_new_map) {
    const std::lock_guard lock(mutex_);
    if (ranges_sorted_ == ranges_.size() && !is_new_map) return;
    if (is_new_map) {
        map.any_with_callees = any_with_callees_;
        map.has_modules = has_modules_;
        links_published_ = 0;
    }
    const auto fresh = ranges_.begin() + static_cast<ptrdiff_t>(std::exchange(ranges_sorted_, ranges_.size()));
    std::sort(fresh, ranges_.end());
    std::inplace_merge(ranges_.begin(), fresh, ranges_.end());
    map.publish(ranges_, links_, std::exchange(links_published_, links_.size()));
}

std::optional<Scope::Target> Scope::target(uint32_t id) const {
    const std::lock_guard lock(mutex_);
    return id >= 1 && id <= targets_.size() ? std::optional(targets_[id - 1]) : std::nullopt;
}

bool Scope::overflowed() const {
    const std::lock_guard lock(mutex_);
    return std::max(ranges_.size(), links_.size()) > wire::ScopeMap::capacity;
}

}  // namespace fulcrum::collect
