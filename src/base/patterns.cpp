#include "base/patterns.h"

#include <algorithm>
#include <atomic>

#include "base/failure.h"
#include "base/short_name.h"

namespace fulcrum {

Patterns::Patterns(const std::string& option, const std::vector<std::string>& texts) : has_matched_(texts.size()) {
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
    const auto has = [&](std::string_view part) {
        return std::regex_search(part.begin(), part.end(), patterns_[index]);
    };
    const bool found =
        has(text) || (text.find(between_twins) != std::string_view::npos && std::ranges::any_of(twins_in(text), has));
    if (found) std::atomic_ref<char>{has_matched_[index]}.store(1);
    return found;
}

bool Patterns::any_matches(std::string_view text) const {
    bool any = false;
    for (size_t i = 0; i < size(); ++i) {
        if (!any || std::atomic_ref(has_matched_[i]) == 0) any = matches(i, text) || any;
    }
    return any;
}

std::vector<std::string> Patterns::unmatched() const {
    std::vector<std::string> names;
    for (size_t i = 0; i < size(); ++i) {
        if (std::atomic_ref(has_matched_[i]) == 0) names.push_back(names_[i]);
    }
    return names;
}

}  // namespace fulcrum
