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

}  // namespace fulcrum::analysis
