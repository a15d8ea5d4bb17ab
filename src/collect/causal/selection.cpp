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
      scope_(options.scope, "--scope-") {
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
        (scope_.excludes(CodeFilter::function, place.function->name) || scope_.excludes(CodeFilter::file, place.file)))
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
    using enum CodeFilter::Standing;
    switch (scope_.standing_of(module_path, is_program)) {
        case program: return is_launcher(file_name(module_path)) ? Reach::none : Reach::all;
        case named:
        case users_library:
        case searched: return Reach::all;
        case packaged: return Reach::where_sources_are;
        default: return Reach::none;
    }
}

bool Selection::has_in_scope(const binary::Place& place, Reach reach, bool module_has_lines) const {
    std::error_code ignored;
    const std::string& name = place.function->name;
    const bool takes_file = scope_.takes(CodeFilter::file, place.file);
    if (!scope_.takes(CodeFilter::function, name) || !takes_file) return false;
    if (reach == Reach::none || (reach == Reach::where_sources_are && !std::filesystem::exists(place.file, ignored)))
        return false;
    if (scope_.selects(CodeFilter::file)) return true;
    return module_has_lines ? !place.file.empty() && !is_system_source(place.file) : !is_library_name(name);
}

}  // namespace fulcrum::collect
