// Which functions the options ask to trace.
#pragma once

#include <set>

#include "base/patterns.h"
#include "collect/module_code.h"
#include "collect/naming/python_code.h"
#include "collect/options.h"

namespace fulcrum::collect {

class FunctionChoice {
public:
    // Throws Failure for a malformed pattern.
    explicit FunctionChoice(const TraceOptions& options);

    // Each gives the reason for leaving it out, or "".
    std::string judge_module(const std::string& path, bool is_program);
    std::string judge_function(ModuleCode& code, const binary::Part& part);
    bool wants(const PythonFunction& function);
    // Whether it is an interpreter whose Python calls say more than its own.
    bool gives_way_to_python(const std::string& path) const;

    // `reasons`, if given, gets what `judge_function` said of each part.
    binary::PlanRequest request_for(ModuleCode& code, std::vector<std::string>* reasons = nullptr);

    // Sentences about patterns that have selected nothing so far.
    std::vector<std::string> complaints() const;
    std::vector<std::string> idle_exclusions() const;
    // As when only regions, locks and messages are of interest.
    bool wants_none() const { return options_.excluded_modules == std::vector<std::string>{"."}; }

private:
    TraceOptions options_;
    Patterns functions_;
    Patterns modules_;
    Patterns files_;
    Patterns excluded_functions_;
    Patterns excluded_modules_;
    Patterns excluded_files_;
};

}  // namespace fulcrum::collect
