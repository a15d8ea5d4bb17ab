#include "analysis/timeline/slices.h"

#include <bit>
#include <tuple>

namespace fulcrum::analysis {

bool Slices::merge(Cell& into, const Cell& cell) const {
    const Nanos from = std::min(into.from, cell.from);
    const Nanos to = std::max(into.to, cell.to);
    if (into.node != cell.node || into.track != cell.track || (into.from ^ cell.from) >= width_ ||
        to - from >= 2 * width_)
        return false;
    into = {into.track, into.node, from, to, into.weight + cell.weight, into.count + cell.count};
    return true;
}

void Slices::add(const Cell& cell) {
    uint32_t& last = last_cells_[(cell.node + cell.track * 0x9e3779b1) % guesses];
    if (last < cells_.size() && merge(cells_[last], cell)) return;
    last = static_cast<uint32_t>(cells_.size());
    cells_.push_back(cell);
    if (cells_.size() > most_cells_) widen();
}

void Slices::widen() {
    const auto length = [](const Cell& cell) { return cell.to - cell.from; };
    const Nanos end = std::ranges::max(cells_, {}, &Cell::to).to;
    std::ranges::nth_element(cells_, cells_.begin() + std::ssize(cells_) / 4, {}, length);
    width_ = std::max(width_, std::bit_ceil(std::min(length(cells_[cells_.size() / 4]), UINT64_MAX >> 8)));
    std::ranges::sort(cells_, {}, [](const Cell& cell) { return std::tie(cell.track, cell.node, cell.from); });
    while (cells_.size() > most_cells_ * 2 / 3 && width_ <= std::min(end, UINT64_MAX >> 8)) {
        width_ *= 2;
        size_t kept = 0;
        for (size_t i = 1; i < cells_.size(); ++i) {
            if (!merge(cells_[kept], cells_[i])) cells_[++kept] = cells_[i];
        }
        cells_.resize(kept + 1);
    }
    // With very many threads, even one cell for each of their paths may be too many.
    most_cells_ = std::max(most_cells_, cells_.size() * 3 / 2);
}

void Slices::cut_rare_paths() {
    const auto size = paths_.size();
    std::vector<Nanos> totals(size);
    std::vector<bool> has_cells(size);
    for (const Cell& cell : cells_) {
        totals[cell.node] += cell.weight;
        has_cells[cell.node] = true;
    }
    for (uint32_t node = size - 1; node > 0; --node) totals[paths_[node].caller] += totals[node];
    std::vector<Nanos> ranked = totals;
    const auto lightest = ranked.begin() + size / 8;
    std::ranges::nth_element(ranked, lightest, std::greater());

    StackTree kept;
    std::vector<uint32_t> anchors(size);  // The nearest caller that is kept.
    std::vector<uint32_t> numbers(size);
    for (uint32_t node = 1; node < size; ++node) {
        const uint32_t place = paths_[node].place;
        const uint32_t above = anchors[node] = anchors[paths_[node].caller];
        if (totals[node] > *lightest) {
            numbers[node] = anchors[node] = kept.child_of(above, place);
        } else if (has_cells[node]) {
            numbers[node] = kept.child_of(kept[above].place == rare_ ? above : kept.child_of(above, rare_), place);
        }
    }
    for (Cell& cell : cells_) cell.node = numbers[cell.node];
    paths_ = std::move(kept);
    most_nodes_ = std::max(most_nodes_, size_t{paths_.size()} * 3 / 2);
    has_cut_paths_ = true;
}

void Slices::finish() {
    std::ranges::sort(cells_, {}, [](const Cell& cell) { return std::tie(cell.track, cell.from, cell.to); });
}

}  // namespace fulcrum::analysis
