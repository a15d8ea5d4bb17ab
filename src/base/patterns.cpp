#include "base/patterns.h"

#include "base/failure.h"

namespace fulcrum {

Patterns::Patterns(const std::string& option, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
        try {
            patterns_.emplace_back(text, std::regex::nosubs);
        } catch (const std::regex_error& error) {
            throw Failure(
                "{} {} is not a regular expression ({}). Put a backslash before any of ( [ * + that is part of the "
                "name.",
                option, text, text.starts_with("*") ? "for any text, write .* and not *" : error.what());
        }
        names_.push_back(fmt::format("{} {}", option, text));
    }
}

bool Patterns::matches(size_t index, std::string_view text) const {
    // std::regex recurses once for each character, and template names can be very long.
    constexpr size_t longest_text = 2000;
    text = text.substr(0, longest_text);
    return std::regex_search(text.begin(), text.end(), patterns_[index]);
}

bool Patterns::any_matches(std::string_view text) const {
    for (size_t i = 0; i < size(); ++i) {
        if (matches(i, text)) return true;
    }
    return false;
}

}  // namespace fulcrum
