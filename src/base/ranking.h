// Puts the rows of a result in order. All share one sort, since each copy of it takes long to compile.
#pragma once

#include <functional>
#include <vector>

namespace fulcrum {

// The numbers below `count`, sorted. Those that tie keep their order.
std::vector<size_t> stable_order(size_t count, const std::function<bool(size_t, size_t)>& is_before);

// `key` is a function of a row, or a member of one. Rows that tie keep their order.
template <class Row, class Key>
void put_largest_first(std::vector<Row>& rows, const Key& key) {
    const auto is_larger = [&](size_t a, size_t b) { return std::invoke(key, rows[a]) > std::invoke(key, rows[b]); };
    std::vector<Row> ranked;
    ranked.reserve(rows.size());
    for (const size_t index : stable_order(rows.size(), is_larger)) ranked.push_back(std::move(rows[index]));
    rows = std::move(ranked);
}

}  // namespace fulcrum
