#include "analysis/coverage/code_coverage.h"

#include <algorithm>

namespace fulcrum::analysis {

std::vector<LineRange> CoveredFile::ranges_of(const std::set<uint32_t>& some) const {
    std::vector<LineRange> ranges;
    for (const uint32_t line : some) {
        const bool goes_on = !ranges.empty() && lines.upper_bound(ranges.back().second)->first == line;
        goes_on ? void(ranges.back().second = line) : void(ranges.emplace_back(line, line));
    }
    return ranges;
}

std::vector<LineRange> CoveredFile::missed_ranges() const {
    std::set<uint32_t> missed;
    for (const auto& [line, count] : lines) {
        if (count == 0) missed.insert(missed.end(), line);
    }
    return ranges_of(missed);
}

std::vector<const CoveredFile*> CodeCoverage::sources() const {
    std::vector<const CoveredFile*> found;
    for (const CoveredFile& file : files) {
        if (!file.path.empty() && !file.is_empty()) found.push_back(&file);
    }
    std::ranges::sort(found, {}, &CoveredFile::path);
    return found;
}

std::string CodeCoverage::root() const {
    const std::vector<const CoveredFile*> sorted = sources();
    if (sorted.empty()) return "";
    const std::string& first = sorted.front()->path;
    const std::string common(first.begin(), std::ranges::mismatch(first, sorted.back()->path).in1);
    return common.substr(0, common.rfind('/') + 1);
}

std::vector<std::string_view> lines_of(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find_first_of("\r\n")));
        text.remove_prefix(lines.back().size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    }
    return lines;
}

}  // namespace fulcrum::analysis
