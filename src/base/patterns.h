// The regular expressions given to one option. They are searched for, in ECMAScript's syntax.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace fulcrum {

class Patterns {
public:
    // Throws Failure for one that is malformed.
    Patterns(const std::string& option, const std::vector<std::string>& texts);

    bool empty() const { return patterns_.empty(); }
    size_t size() const { return patterns_.size(); }
    // As the user wrote it, with its option.
    const std::string& name(size_t index) const { return names_[index]; }
    bool matches(size_t index, std::string_view text) const;
    bool any_matches(std::string_view text) const;
    // The names of those that have matched nothing so far.
    std::vector<std::string> unmatched() const;

private:
    class Compiled;

    std::vector<std::shared_ptr<const Compiled>> patterns_;
    std::vector<std::string> names_;
    mutable std::vector<char> has_matched_;  // Any thread may set one.
};

// A pattern that matches just this text.
std::string quoted_pattern(std::string_view text);

}  // namespace fulcrum
