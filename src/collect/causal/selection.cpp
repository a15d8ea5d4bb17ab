#include "collect/causal/selection.h"

#include <charconv>
#include <filesystem>

#include "base/failure.h"
#include "base/files.h"
#include "base/source_paths.h"

namespace fulcrum::collect {

std::optional<SourceLine> SourceLine::parse(const std::string& text) {
    const size_t colon = text.rfind(':');
    uint32_t number = 0;
    const char* end = text.data() + text.size();
    if (colon == std::string::npos || colon == 0 || std::from_chars(&text[colon + 1], end, number).ptr != end ||
        number == 0)
        return std::nullopt;
    std::string path = std::filesystem::path(text.substr(0, colon)).lexically_normal();
    while (path.starts_with("../")) path.erase(0, 3);
    return SourceLine{path, number};
}

bool SourceLine::is_in(std::string_view file) const {
    return file.ends_with(path) && (file.size() == path.size() || file[file.size() - path.size() - 1] == '/');
}

Selection::Selection(const CausalOptions& options)
    : functions_("--function", options.functions),
      modules_("--module", options.modules),
      scope_functions_("--scope-function", options.scope_functions),
      scope_modules_("--scope-module", options.scope_modules),
      scope_files_("--scope-file", options.scope_files),
      excluded_functions_("--exclude-function", options.excluded_functions),
      excluded_modules_("--exclude-module", options.excluded_modules),
      excluded_files_("--exclude-file", options.excluded_files) {
    for (const std::string& text : options.lines) {
        const auto line = SourceLine::parse(text);
        if (!line) throw Failure("--line {} is not FILE:LINE. Write, for example, --line parse.cpp:52.", text);
        lines_.push_back(*line);
        names_.push_back("--line " + text);
    }
    for (const Patterns* patterns : {&functions_, &modules_}) {
        for (size_t i = 0; i < patterns->size(); ++i) names_.push_back(patterns->name(i));
    }
    for (const std::string& region : options.regions) names_.push_back("--region " + region);
    for (const Patterns* patterns : {&scope_functions_, &scope_modules_, &scope_files_, &excluded_functions_,
                                     &excluded_modules_, &excluded_files_})
        narrows_scope_ = narrows_scope_ || !patterns->empty();
}

std::vector<size_t> Selection::matches(const binary::Place& place) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < lines_.size(); ++i) {
        if (place.line == lines_[i].number && lines_[i].is_in(place.file)) found.push_back(i);
    }
    for (size_t i = 0; i < functions_.size(); ++i) {
        if (functions_.matches(i, place.function->name)) found.push_back(lines_.size() + i);
    }
    if (!found.empty() &&
        (excluded_functions_.any_matches(place.function->name) || excluded_files_.any_matches(place.file)))
        found.clear();
    return found;
}

std::vector<size_t> Selection::matches_module(const std::string& path) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < modules_.size(); ++i) {
        if (modules_.matches(i, file_name(path))) found.push_back(lines_.size() + functions_.size() + i);
    }
    return found;
}

Selection::Reach Selection::reach_in(const std::string& module_path, bool is_program) const {
    const std::string name = file_name(module_path);
    if (excluded_modules_.any_matches(name)) return Reach::none;
    if (!scope_modules_.empty()) return scope_modules_.any_matches(name) ? Reach::all : Reach::none;
    if (is_program) return is_launcher(name) ? Reach::none : Reach::all;
    // Someone who names a source should not have to know which of their libraries it is in.
    if ((!scope_files_.empty() || !scope_functions_.empty()) && !is_system_library(module_path)) return Reach::all;
    const Owner owner = owner_of_library(module_path);
    return owner == Owner::user ? Reach::all : owner == Owner::package ? Reach::where_sources_are : Reach::none;
}

std::vector<std::string> Selection::unmatched_exclusions() const {
    std::vector<std::string> names;
    for (const Patterns* patterns : {&excluded_functions_, &excluded_modules_, &excluded_files_})
        std::ranges::copy(patterns->unmatched(), std::back_inserter(names));
    return names;
}

bool Selection::has_in_scope(const binary::Place& place, Reach reach, bool module_has_lines) const {
    std::error_code ignored;
    const std::string& name = place.function->name;
    const bool is_file_excluded = !place.file.empty() && excluded_files_.any_matches(place.file);
    if (excluded_functions_.any_matches(name) || is_file_excluded) return false;
    if (reach == Reach::none || (reach == Reach::where_sources_are && !std::filesystem::exists(place.file, ignored)))
        return false;
    if (!scope_functions_.empty() && !scope_functions_.any_matches(name)) return false;
    if (!scope_files_.empty()) return scope_files_.any_matches(place.file);
    return module_has_lines ? !place.file.empty() && !is_system_source(place.file) : !is_library_name(name);
}

}  // namespace fulcrum::collect
