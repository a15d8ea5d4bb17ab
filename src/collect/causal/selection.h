// The code that the options ask about, and where else candidates may be looked for.
#pragma once

#include "base/code_filter.h"
#include "binary/place.h"
#include "collect/options.h"

namespace fulcrum::collect {

// FILE:LINE, where the file is the last components of a path.
struct SourceLine {
    std::string path;
    uint32_t number = 0;

    static std::optional<SourceLine> parse(const std::string& text);
    bool is_in(std::string_view file) const;
};

class Selection {
public:
    // Throws Failure for a line or a pattern that is malformed.
    explicit Selection(const CausalOptions& options);

    bool empty() const { return names_.empty(); }

    // Each --line, --function, --module and --region in turn, as the user wrote it.
    const std::vector<std::string>& names() const { return names_; }
    bool names_a_line(size_t index) const { return index < lines_.size(); }
    size_t index_of_region(size_t region) const { return lines_.size() + functions_.size() + modules_.size() + region; }

    // Which of them match.
    std::vector<size_t> matches(const binary::Place& place) const;
    std::vector<size_t> matches_module(const std::string& path) const;
    const Patterns& functions() const { return functions_; }

    // A packaged library is the user's own only where it was built here, as its sources show.
    enum class Reach : uint8_t { none, where_sources_are, all };
    Reach reach_in(const std::string& module_path, bool is_program) const;
    bool has_in_scope(const binary::Place& place, Reach reach, bool module_has_lines) const;
    const CodeFilter& scope() const { return scope_; }

private:
    std::vector<std::string> names_;
    std::vector<SourceLine> lines_;
    Patterns functions_;
    Patterns modules_;
    CodeFilter scope_;
};

}  // namespace fulcrum::collect
