// Which functions the options ask to trace.
#pragma once

#include <set>

#include "binary/patch/module_plan.h"
#include "binary/source_map.h"
#include "collect/options.h"
#include "collect/patterns.h"

namespace fulcrum::collect {

// A module's code, read on the calling thread.
class ModuleCode {
public:
    // Unless it is `whole`, only the functions that every trace hooks are read.
    ModuleCode(std::unique_ptr<binary::ElfFile> file, const std::string& path, bool whole);

    const binary::CodeMap& map() const { return map_; }
    const std::string& path() const { return path_; }

    // As reports give them.
    std::string name_of(const binary::Part& part) const;
    std::string_view source_of(const binary::Part& part);

    // With its cold parts.
    uint64_t size_of(const binary::Part& part) const;

private:
    std::string path_;
    std::unique_ptr<binary::ElfFile> file_;
    std::unique_ptr<binary::ElfFile> debug_file_;
    binary::SymbolTable symbols_;
    binary::UnwindTable unwind_table_;
    binary::CodeMap map_;
    std::unique_ptr<binary::SourceMap> sources_;
};

class FunctionChoice {
public:
    // Throws Failure for a malformed pattern.
    explicit FunctionChoice(const TraceOptions& options);

    // Each gives the reason for leaving it out, or "".
    std::string judge_module(const std::string& path, bool is_program);
    std::string judge_function(ModuleCode& code, const binary::Part& part);

    // `reasons`, if given, gets what `judge_function` said of each part.
    binary::PlanRequest request_for(ModuleCode& code, std::vector<std::string>* reasons = nullptr);

    // Sentences about patterns that have selected nothing so far.
    std::vector<std::string> complaints() const;

private:
    bool selects(const Patterns& patterns, std::string_view text);

    TraceOptions options_;
    Patterns functions_;
    Patterns modules_;
    Patterns files_;
    Patterns excluded_functions_;
    Patterns excluded_modules_;
    Patterns excluded_files_;
    std::set<const std::string*> matched_;
};

}  // namespace fulcrum::collect
