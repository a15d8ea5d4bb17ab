// The comments by which a source leaves lines or branches out of its coverage, as lcov and gcovr read them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace fulcrum::analysis {

class Exclusions {
public:
    explicit Exclusions(std::string_view text);

    bool has_line(uint32_t line) const { return line < lines_.size() && lines_[line]; }
    bool has_branches_of(uint32_t line) const { return has_line(line) || (line < branches_.size() && branches_[line]); }
    // The line that starts a section which never stops, or 0.
    uint32_t unclosed() const { return unclosed_; }

private:
    std::vector<bool> read(const std::vector<std::string_view>& lines, std::string_view kind);

    uint32_t unclosed_ = 0;
    std::vector<bool> lines_;
    std::vector<bool> branches_;
};

}  // namespace fulcrum::analysis
