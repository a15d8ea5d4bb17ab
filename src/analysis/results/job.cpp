#include "analysis/results/job.h"

#include <fmt/format.h>

namespace fulcrum::analysis {

double Job::imbalance() const {
    Nanos most = 0;
    Nanos sum = 0;
    for (const auto& [rank, use] : ranks) {
        most = std::max(most, use.working);
        sum += use.working;
    }
    return most != 0 ? 1 - static_cast<double>(sum) / static_cast<double>(most * ranks.size()) : 0;
}

std::string format_ranks(const std::set<uint32_t>& ranks) {
    constexpr size_t most_parts = 20;
    std::vector<std::string> parts;
    for (auto first = ranks.begin(); first != ranks.end();) {
        if (parts.size() == most_parts)
            return fmt::format("{} and {} more", fmt::join(parts, ", "), std::distance(first, ranks.end()));
        auto last = first;
        while (std::next(last) != ranks.end() && *std::next(last) == *last + 1) ++last;
        parts.push_back(last == first ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
        first = std::next(last);
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace fulcrum::analysis
