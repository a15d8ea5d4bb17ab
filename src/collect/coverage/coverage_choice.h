// Which modules, sources and functions the options ask to cover.
#pragma once

#include <set>

#include "base/code_filter.h"
#include "binary/coverage/source_counts.h"
#include "collect/options.h"

namespace fulcrum::collect {

class CoverageChoice {
public:
    // Throws Failure for a malformed pattern.
    explicit CoverageChoice(const CoverageOptions& options)
        : system_headers_(options.system_headers), filter_(options.code) {}

    enum Interest : uint8_t { none, if_it_has_lines, if_it_has_symbols, in_any_case };
    Interest judge_module(const std::string& path, bool is_program);
    bool wants_source(std::string_view path);
    // `module` is its file name.
    binary::SourceCounter::Choice for_functions_of(const std::string& module, bool has_lines);

    // Sentences about patterns that have matched nothing.
    std::vector<std::string> complaints() const;
    // The programs that were passed over as the system's.
    const std::set<std::string>& system_programs() const { return system_programs_; }

private:
    bool system_headers_;
    CodeFilter filter_;
    std::set<std::string> system_programs_;
};

}  // namespace fulcrum::collect
