#include "collect/coverage/coverage_choice.h"

#include <fmt/format.h>

#include "base/source_paths.h"
#include "binary/interpreter.h"
#include "binary/names.h"

namespace fulcrum::collect {
namespace {

// With no paths to go by, the names that the standards reserve tell what is the system's.
bool is_reserved(std::string_view name) {
    const bool is_fortran = name.find("_MOD_") != std::string_view::npos;
    return is_library_name(name) || name.starts_with("operator new") || name.starts_with("operator delete") ||
           (name.starts_with("_") && !is_fortran) || name.starts_with("fulcrum_") || name == "atexit";
}

}  // namespace

CoverageChoice::Interest CoverageChoice::judge_module(const std::string& path, bool is_program) {
    using enum CodeFilter::Standing;
    const CodeFilter::Standing standing = filter_.standing_of(path, is_program);
    // The loader's code holds the hook by which new modules are found.
    if (file_name(path).starts_with("ld-linux")) return none;
    if (standing == program &&
        (is_system_program(path) || is_system_library(path) || binary::python_version_of(path) != 0)) {
        system_programs_.insert(file_name(path));
        return none;
    }
    switch (standing) {
        case named: return in_any_case;
        case program:
        case users_library: return if_it_has_symbols;
        case searched:
        case packaged: return is_system_library(path) ? none : if_it_has_lines;
        default: return none;
    }
}

bool CoverageChoice::wants_source(std::string_view path) {
    return filter_.takes(CodeFilter::file, path) && (system_headers_ || !is_system_source(path));
}

binary::SourceCounter::Choice CoverageChoice::for_functions_of(const std::string& module, bool has_lines) {
    const auto name_of = [=, this](const binary::Part& part, bool part_has_lines) -> std::string {
        if (!part_has_lines && filter_.selects(CodeFilter::file)) return "";
        if (part.symbol == nullptr) return has_lines ? "" : binary::name_by_offset(module, part.range.start);
        std::string name = binary::source_name(part.symbol);
        return is_reserved(name) && !system_headers_ ? "" : name;
    };
    const auto is_excluded_name = [this](const std::string& name) {
        return filter_.excludes(CodeFilter::function, name);
    };
    const auto is_excluded = [=, this](const binary::Part& part) {
        return filter_.narrows(CodeFilter::function) && part.symbol != nullptr &&
               is_excluded_name(binary::source_name(part.symbol));
    };
    return {name_of, is_excluded_name, is_excluded};
}

std::vector<std::string> CoverageChoice::complaints() const {
    std::vector<std::string> sentences;
    const auto check = [&](CodeFilter::Level level, const char* what) {
        for (const Words& names : {filter_.unmatched_selections(level), filter_.unmatched_exclusions(level)}) {
            for (const std::string& name : names) sentences.push_back(fmt::format("{} matched {}.", name, what));
        }
    };
    check(CodeFilter::module, "the file name of no program or library that was loaded");
    check(CodeFilter::file,
          "no source path in the debug info. It is a regular expression, searched for in the full path");
    check(CodeFilter::function, "no function. Names have no parameter list here");
    return sentences;
}

}  // namespace fulcrum::collect
