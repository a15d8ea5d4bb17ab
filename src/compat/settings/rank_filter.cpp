#include "compat/settings/rank_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/failure.h"

namespace fulcrum::compat {
namespace {

std::optional<uint32_t> count_in(std::string_view text) {
    const std::optional<double> number = number_in(text);
    if (!number || *number < 0 || *number >= UINT32_MAX || *number != std::floor(*number)) return std::nullopt;
    return static_cast<uint32_t>(*number);
}

std::optional<uint32_t> first_count_in(const Words& variables) {
    for (const std::string& name : variables) {
        if (const auto count = count_in(variable(name).value_or(""))) return count;
    }
    return std::nullopt;
}

}  // namespace

RankFilter::RankFilter(Settings& settings, const std::string& name) {
    for (const std::string& range : settings.list(name, ",; \t")) {
        origin_ = settings.origin_of(name);
        const size_t dash = range.find('-');
        const auto first = count_in(range.substr(0, dash));
        const auto last = dash != std::string::npos ? count_in(range.substr(dash + 1)) : first;
        if (!first || !last || *last < *first)
            throw Failure("{} has {}, and must list ranks as in 0-3,8.", origin_, range);
        ranges_.emplace_back(*first, *last);
    }
}

bool RankFilter::has(uint32_t rank) const {
    return !narrows() ||
           std::ranges::any_of(ranges_, [&](const auto& one) { return rank >= one.first && rank <= one.second; });
}

std::optional<std::string> RankFilter::fit_to(uint32_t ranks) {
    if (std::ranges::none_of(ranges_, [&](const auto& one) { return one.second >= ranks; })) return std::nullopt;
    std::erase_if(ranges_, [&](const auto& one) { return one.first >= ranks; });
    return fmt::format("{} names ranks that a job of {} lacks{}.", origin_, ranks,
                       narrows() ? "" : ", and no other, so it is ignored");
}

std::optional<FilteredRank> filtered_rank(Settings& settings, const std::optional<collect::RankPlace>& place) {
    const Words own_variable = settings.peek("RANK_FILTER_ID");
    std::optional<uint32_t> rank = first_count_in(own_variable);
    if (rank) settings.words("RANK_FILTER_ID");
    if (!rank) rank = place ? place->record.rank : first_count_in({"MPI_RANKID", "MV2_COMM_WORLD_RANK"});
    if (!rank) return std::nullopt;
    // The size in `place` may be that of this host's part alone.
    const auto ranks =
        first_count_in({"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
    return FilteredRank{*rank, ranks && *ranks > *rank ? *ranks : UINT32_MAX};
}

}  // namespace fulcrum::compat
