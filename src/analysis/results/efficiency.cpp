#include "analysis/results/job.h"
#include "base/text.h"

namespace fulcrum::analysis {

std::optional<Efficiency> Efficiency::of(const std::vector<Rank>& ranks) {
    Nanos all = 0;
    Nanos most = 0;
    Nanos longest = 0;
    Nanos ideal = 0;
    for (const Rank& rank : ranks) {
        all += rank.working;
        most = std::max(most, rank.working);
        longest = std::max(longest, rank.working + rank.in_mpi);
        ideal = std::max(ideal, rank.working + std::min(rank.for_others.value_or(0), rank.in_mpi));
    }
    if (ranks.size() < 2 || most == 0) return std::nullopt;
    const auto ratio = [](Nanos part, Nanos whole) { return static_cast<double>(part) / static_cast<double>(whole); };
    return Efficiency{ratio(all, most * ranks.size()), ratio(most, longest),
                      ranks.front().for_others ? std::optional(ratio(most, ideal)) : std::nullopt};
}

// MPI_Init_thread counts, and MPI_Initialized does not.
static bool has_word(std::string_view function, std::string_view word) {
    const std::string name = lower_case(function) + "_";
    return name.find("mpi") != std::string::npos && name.find(word) != std::string::npos;
}

bool starts_mpi(std::string_view function) {
    return has_word(function, "mpi_init_") || has_word(function, "mpii_init_");
}
bool ends_mpi(std::string_view function) { return has_word(function, "_finalize_"); }

}  // namespace fulcrum::analysis
