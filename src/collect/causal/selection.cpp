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

Selection::Selection(const CausalOptions& options) : functions_("--function", options.functions) {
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
    for (size_t i = 0; i < functions_.size(); ++i) names_.push_back(functions_.name(i));
}

std::vector<size_t> Selection::matches(const binary::Place& place) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < lines_.size(); ++i) {
        if (place.line == lines_[i].number && ends_with_components(place.file, lines_[i].path)) found.push_back(i);
    }
    for (size_t i = 0; i < functions_.size(); ++i) {
        if (functions_.matches(i, place.function->name)) found.push_back(lines_.size() + i);
    }
    return found;
}

}  // namespace fulcrum::collect
