#include "collect/causal/selection.h"

#include <charconv>
#include <filesystem>

#include "base/failure.h"

namespace fulcrum::collect {
namespace {

bool ends_with_components(std::string_view path, std::string_view end) {
    return path.ends_with(end) && (path.size() == end.size() || path[path.size() - end.size() - 1] == '/');
}

}  // namespace

Selection::Selection(const CausalOptions& options) {
    for (const std::string& text : options.lines) {
        const size_t colon = text.rfind(':');
        uint32_t number = 0;
        const char* end = text.data() + text.size();
        if (colon == std::string::npos || colon == 0 || std::from_chars(&text[colon + 1], end, number).ptr != end ||
            number == 0) {
            throw Failure("--line {} is not FILE:LINE. Write, for example, --line parse.cpp:52.", text);
        }
        std::string path = std::filesystem::path(text.substr(0, colon)).lexically_normal();
        while (path.starts_with("../")) path.erase(0, 3);
        lines_.push_back({path, number});
        names_.push_back("--line " + text);
    }
    for (const std::string& pattern : options.functions) {
        try {
            functions_.emplace_back(pattern, std::regex::nosubs);
        } catch (const std::regex_error& error) {
            throw Failure(
                "--function {} is not a regular expression ({}). Put a backslash before any of ( [ * + that is part of "
                "the name.",
                pattern, error.what());
        }
        names_.push_back("--function " + pattern);
    }
}

std::vector<size_t> Selection::matches(const binary::Place& place) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < lines_.size(); ++i) {
        if (place.line == lines_[i].number && ends_with_components(place.file, lines_[i].path)) found.push_back(i);
    }
    // std::regex recurses once for each character, and template names can be very long.
    constexpr size_t longest_name = 2000;
    for (size_t i = 0; i < functions_.size(); ++i) {
        if (std::regex_search(place.function->name.substr(0, longest_name), functions_[i]))
            found.push_back(lines_.size() + i);
    }
    return found;
}

}  // namespace fulcrum::collect
