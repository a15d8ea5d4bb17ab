// Which functions the options ask to trace.
#pragma once

#include <set>

#include "base/code_filter.h"
#include "collect/module_code.h"
#include "collect/naming/python_code.h"
#include "collect/options.h"
#include "wire/trace/kinds.h"

namespace fulcrum::collect {

// Of its functions.
wire::Category category_of_library(const std::string& path);

class FunctionChoice {
public:
    // Throws Failure for a malformed pattern.
    explicit FunctionChoice(const TraceOptions& options);

    // The reason for leaving it out, or null.
    const char* judge_module(const std::string& path, bool is_program) const;
    bool wants(const PythonFunction& function) const;
    // Whether it is an interpreter whose Python calls say more than its own.
    bool gives_way_to_python(const std::string& path) const;

    // `reasons`, if given, gets the reason for leaving out each part, or null.
    binary::PlanRequest request_for(ModuleCode& code, std::vector<const char*>* reasons = nullptr) const;

    // Sentences about patterns that have selected nothing so far.
    std::vector<std::string> complaints() const;
    std::vector<std::string> idle_exclusions() const;
    // As when only regions, locks and messages are of interest.
    bool wants_none() const { return options_.code.excluded_modules == std::vector<std::string>{"."}; }

private:
    struct Refusal {
        const char* reason = nullptr;
        bool is_exclusion = false;  // Then its code is not touched, even for a neighbour's sake.
    };

    Refusal judge_function(ModuleCode& code, const binary::Part& part) const;
    bool is_kept(ModuleCode& code, const binary::Part& part) const;
    // Null unless the module is the library of one of the APIs.
    const Patterns* calls_of_api(const std::string& path) const;

    TraceOptions options_;
    CodeFilter filter_;
    Patterns kept_functions_;
    Patterns kept_files_;
    Patterns kept_modules_;
    Patterns kept_callees_;
    std::vector<std::pair<Patterns, Patterns>> apis_;  // The library of each, and its calls.
};

}  // namespace fulcrum::collect
