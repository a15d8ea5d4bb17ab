#include "analysis/timeline/bars.h"

#include <algorithm>

namespace fulcrum::analysis {

bool Bars::merge(Bar& into, const Bar& bar) const {
    if (bar.to - into.from >= width_) return false;
    const bool agrees = bar.label == into.label;
    if (!agrees && bar.lead > into.lead) into.label = bar.label;
    into.lead = agrees ? into.lead + bar.lead : std::max(into.lead, bar.lead) - std::min(into.lead, bar.lead);
    into.is_mixed = into.is_mixed || bar.is_mixed || !agrees;
    into.count += bar.count;
    into.gaps += bar.gaps + (bar.from - into.to);
    into.to = bar.to;
    into.details = 0;
    return true;
}

void Bars::add(uint32_t track, uint32_t depth, Bar bar) {
    is_too_deep_ = is_too_deep_ || depth >= deepest;
    if (depth >= deepest) return;
    if (track >= tracks_.size()) tracks_.resize(track + 1);
    if (depth >= tracks_[track].size()) tracks_[track].resize(depth + 1);
    Row& row = tracks_[track][depth];
    if (!row.empty()) bar.from = std::max(bar.from, row.back().to);
    bar.to = std::max(bar.to, bar.from);
    bar.lead = bar.to - bar.from;
    if (!row.empty() && merge(row.back(), bar)) return;
    row.push_back(bar);
    end_ = std::max(end_, bar.to);
    if (++count_ > most_) widen();
}

void Bars::stack(uint32_t track, Bar bar) {
    constexpr uint32_t most_rows = 8;
    uint32_t depth = 0;
    while (track < tracks_.size() && depth < std::min<size_t>(tracks_[track].size(), most_rows - 1) &&
           tracks_[track][depth].back().to > bar.from)
        ++depth;
    add(track, depth, bar);
}

void Bars::widen() {
    while (count_ > most_ * 3 / 4 && width_ <= std::min(end_, UINT64_MAX >> 8)) {
        width_ = std::max<Nanos>(2 * width_, 64);
        for (std::vector<Row>& rows : tracks_) {
            for (Row& row : rows) {
                size_t kept = 0;
                for (size_t i = 1; i < row.size(); ++i)
                    merge(row[kept], row[i]) ? void(--count_) : void(row[++kept] = row[i]);
                row.resize(std::min(row.size(), kept + 1));
            }
        }
    }
    // Every row keeps one bar at least.
    most_ = std::max(most_, count_ * 4 / 3);
}

}  // namespace fulcrum::analysis
