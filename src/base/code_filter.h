// Which code the user means: by module, source file and function. Every mode asks this.
#pragma once

#include <array>

#include "base/patterns.h"
#include "base/text.h"

namespace fulcrum {

// As they were typed. An empty list of the first three selects everything.
struct CodePatterns {
    Words modules;
    Words files;
    Words functions;
    Words excluded_modules;
    Words excluded_files;
    Words excluded_functions;
};

class CodeFilter {
public:
    // A module goes by its file name, a file by its whole path, and a function by its name without parameters.
    enum Level : uint8_t { module, file, function };
    enum class Verdict : uint8_t { taken, not_selected, excluded };

    // Why a module is of interest, or is not.
    enum class Standing : uint8_t {
        excluded,
        not_selected,  // Other modules were named.
        named,
        program,
        users_library,
        searched,  // Not the user's, but it may hold a file or a function that was named.
        packaged,
        languages,
    };

    // `prefix` begins the options that select, as "--scope-" does. Throws Failure for a malformed pattern.
    explicit CodeFilter(const CodePatterns& patterns, const std::string& prefix = "--");

    bool selects(Level level) const { return !selections_[level].empty(); }
    bool narrows(Level level) const { return selects(level) || !exclusions_[level].empty(); }
    bool narrows() const { return narrows(module) || narrows(file) || narrows(function); }

    bool excludes(Level level, std::string_view text) const {
        return !text.empty() && exclusions_[level].any_matches(text);
    }
    Verdict judge(Level level, std::string_view text) const;
    bool takes(Level level, std::string_view text) const { return judge(level, text) == Verdict::taken; }
    Standing standing_of(const std::string& path, bool is_program) const;

    // The patterns that have matched nothing so far, each with its option.
    Words unmatched_selections(Level level) const { return selections_[level].unmatched(); }
    Words unmatched_exclusions(Level level) const { return exclusions_[level].unmatched(); }
    Words unmatched_exclusions() const;

private:
    std::array<Patterns, 3> selections_;
    std::array<Patterns, 3> exclusions_;
};

}  // namespace fulcrum
