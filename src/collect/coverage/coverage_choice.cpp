#include "collect/coverage/coverage_choice.h"

#include <fmt/format.h>

#include "base/source_paths.h"
#include "binary/interpreter.h"
#include "binary/names.h"

namespace fulcrum::collect {
namespace {

bool is_system_program(std::string_view path) {
    for (const char* folder : {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/libexec/", "/snap/"}) {
        if (path.starts_with(folder)) return true;
    }
    return is_system_library(path);
}

// With no paths to go by, the names that the standards reserve tell what is the system's.
bool is_reserved(std::string_view name) {
    const bool is_fortran = name.find("_MOD_") != std::string_view::npos;
    return is_library_name(name) || name.starts_with("operator new") || name.starts_with("operator delete") ||
           (name.starts_with("_") && !is_fortran) || name.starts_with("fulcrum_") || name == "atexit";
}

}  // namespace

CoverageChoice::CoverageChoice(const CoverageOptions& options)
    : system_headers_(options.system_headers),
      modules_("--module", options.modules),
      files_("--file", options.files),
      excluded_modules_("--exclude-module", options.excluded_modules),
      excluded_files_("--exclude-file", options.excluded_files),
      excluded_functions_("--exclude-function", options.excluded_functions) {}

CoverageChoice::Interest CoverageChoice::judge_module(const std::string& path, bool is_program) {
    const std::string name = file_name(path);
    const bool is_named = modules_.any_matches(name);
    // The loader's code holds the hook by which new modules are found.
    if (excluded_modules_.any_matches(name) || name.starts_with("ld-linux")) return none;
    if (!modules_.empty()) return is_named ? in_any_case : none;
    if (!is_program) {
        const Owner owner = owner_of_library(path);
        if (owner == Owner::user) return if_it_has_symbols;
        return owner == Owner::package && !is_system_library(path) ? if_it_has_lines : none;
    }
    if (is_system_program(path) || binary::python_version_of(path) != 0) return system_programs_.insert(name), none;
    return if_it_has_symbols;
}

bool CoverageChoice::wants_source(std::string_view path) {
    const bool is_included = files_.empty() || files_.any_matches(path);
    return !excluded_files_.any_matches(path) && is_included && (system_headers_ || !is_system_source(path));
}

binary::SourceCounter::Choice CoverageChoice::for_functions_of(const std::string& module, bool has_lines) {
    const auto name_of = [=, this](const binary::Part& part, bool part_has_lines) -> std::string {
        if (!part_has_lines && !files_.empty()) return "";
        if (part.symbol == nullptr) return has_lines ? "" : binary::name_by_offset(module, part.range.start);
        std::string name = binary::source_name(part.symbol);
        return is_reserved(name) && !system_headers_ ? "" : name;
    };
    const auto is_excluded_name = [this](const std::string& name) { return excluded_functions_.any_matches(name); };
    const auto is_excluded = [=, this](const binary::Part& part) {
        return !excluded_functions_.empty() && part.symbol != nullptr &&
               is_excluded_name(binary::source_name(part.symbol));
    };
    return {name_of, is_excluded_name, is_excluded};
}

std::vector<std::string> CoverageChoice::complaints() const {
    std::vector<std::string> sentences;
    const auto check = [&](const Patterns& patterns, const char* what) {
        for (const std::string& name : patterns.unmatched())
            sentences.push_back(fmt::format("{} matched {}.", name, what));
    };
    for (const Patterns* patterns : {&modules_, &excluded_modules_})
        check(*patterns, "the file name of no program or library that was loaded");
    for (const Patterns* patterns : {&files_, &excluded_files_})
        check(*patterns, "no source path in the debug info. It is a regular expression, searched for in the full path");
    check(excluded_functions_, "no function. Names have no parameter list here");
    return sentences;
}

}  // namespace fulcrum::collect
