#include "base/ranking.h"

#include <algorithm>
#include <numeric>

namespace fulcrum {

std::vector<size_t> stable_order(size_t count, const std::function<bool(size_t, size_t)>& is_before) {
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::cref(is_before));
    return order;
}

}  // namespace fulcrum
