#include "analysis/coverage/exclusions.h"

#include <fmt/format.h>

#include "analysis/coverage/code_coverage.h"
#include "base/text.h"

namespace fulcrum::analysis {

Exclusions::Exclusions(std::string_view text) {
    if (text.find("_EXCL_") == std::string_view::npos) return;
    const std::vector<std::string_view> lines = lines_of(text);
    lines_ = read(lines, "");
    branches_ = read(lines, "BR_");
}

// A section has the line of its START, and not that of its STOP.
std::vector<bool> Exclusions::read(const std::vector<std::string_view>& lines, std::string_view kind) {
    std::vector<bool> excluded(lines.size() + 1);
    uint32_t started = 0;
    for (uint32_t number = 1; number <= lines.size(); ++number) {
        const std::string_view line = lines[number - 1];
        const auto has = [&](const char* mark) {
            return line.find("_EXCL_") != std::string_view::npos &&
                   (line.find(fmt::format("LCOV_EXCL_{}{}", kind, mark)) != std::string_view::npos ||
                    line.find(fmt::format("GCOVR_EXCL_{}{}", kind, mark)) != std::string_view::npos);
        };
        if (has("STOP")) {
            started = 0;
        } else if (started == 0 && has("START")) {
            started = number;
        }
        excluded[number] = started != 0 || has("LINE");
    }
    if (started != 0) unclosed_ = started;
    return excluded;
}

}  // namespace fulcrum::analysis
