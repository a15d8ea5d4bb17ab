#include "analysis/causal/causal_gaps.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/short_name.h"

namespace fulcrum::analysis {
namespace {

using Warnings = std::vector<std::string>;

std::string why_no_experiments(const Profile& profile) {
    if (profile.filter.has_window()) return "No experiment lies wholly between --from and --to. Widen them.";
    uint64_t visits = 0;
    for (const ProgressPoint& point : profile.progress_points) visits = std::max(visits, point.visits);
    if (visits != 0) {
        return fmt::format(
            "No experiment finished: the run was too short, at {:.2f} s and {} visits, or no code in scope was "
            "sampled. An answer takes some "
            "seconds and some dozens of visits: give the program more work, move the progress point inwards, or raise "
            "--runs.",
            to_seconds(profile.duration), visits);
    }
    for (const ProgressPoint& point : profile.progress_points) {
        if (point.begins == 0)
            return fmt::format(
                "The point \"{}\" was never reached, so there are no predictions. Name code that this run executes, or "
                "run without it for suggestions.",
                point.name);
    }
    std::vector<std::string> steady;
    steady.reserve(profile.suggestions.size());
    for (const Suggestion& one : profile.suggestions)
        steady.push_back(fmt::format("{} ({:.{}f} a second)", short_name(one.function), one.calls_per_second,
                                     one.calls_per_second < 10 ? 1 : 0));
    return fmt::format(
        "No progress point was reached, so there are no predictions, only the sampled profile. Name a function that is "
        "called once for each unit of work "
        "with --progress, put FULCRUM_PROGRESS from fulcrum.h there, or measure whole runs with --runs 20.{}",
        steady.empty() ? "" : fmt::format(" These were called at a steady rate: {}.", fmt::join(steady, ", ")));
}

void add_pacing(const ProgressPoint& point, Warnings& warnings) {
    const estimate::Pacing& pacing = point.pacing;
    const char* instead = point.latency != 0
                              ? "Go by its latency."
                              : "Measure latency instead, with --latency FUNCTION or FULCRUM_BEGIN and FULCRUM_END.";
    if (point.is_paced && pacing.to_everything.pairs != 0 && pacing.ignores_waits()) {
        warnings.push_back(
            fmt::format("\"{}\" is paced from outside, by a timer or a fixed rate of requests, so nothing can raise "
                        "its throughput. {}",
                        point.name, instead));
    } else if (point.is_paced) {
        warnings.push_back(
            fmt::format("\"{}\" is paced by sleeps or other waits on the outside world, so faster code cannot raise "
                        "its throughput. {}",
                        point.name, instead));
    } else if (pacing.casts_doubt_on_code()) {
        warnings.push_back(
            fmt::format("\"{}\" may be paced from outside, and then faster code gains no throughput. A longer run on a "
                        "quiet machine would tell.",
                        point.name));
    } else if (pacing.escapes_pauses()) {
        warnings.push_back(
            fmt::format("About {:.0f}% of the time between visits to \"{}\" passes where experiments cannot pause it, "
                        "as in a device or a peer outside the run. "
                        "Gains of code that runs meanwhile can be overstated.",
                        100 * std::min(1.0, 1 - pacing.to_everything.mean), point.name));
    }
}

void add_unpaired_requests(const ProgressPoint& point, Warnings& warnings) {
    constexpr uint64_t still_in_flight = 100;
    if (point.begins == 0 ||
        std::max(point.begins, point.visits) <= std::min(point.begins, point.visits) * 11 / 10 + still_in_flight)
        return;
    warnings.push_back(
        fmt::format("\"{}\" began {} times and ended {} times, so its mean latency is not to be trusted. Give every "
                    "begin one end, and keep the load below what the program can serve.",
                    point.name, point.begins, point.visits));
}

}  // namespace

Warnings gaps_in_experiments(const Profile& profile) {
    Warnings warnings;
    if (profile.causal.empty() && !profile.emptiness_explained) warnings.push_back(why_no_experiments(profile));
    if (profile.filter.narrows())
        warnings.push_back(
            fmt::format("Experiments are of all threads{}. Visits, and the processor shares beside the gains, are of "
                        "the whole run.",
                        profile.filter.has_window() ? ", and those that lie between --from and --to are counted" : ""));
    for (const ProgressPoint& point : profile.progress_points) {
        add_unpaired_requests(point, warnings);
        if (profile.causal.empty()) continue;
        add_pacing(point, warnings);
        if (std::ranges::count(profile.causal, point.name, &Opportunity::progress_point) == 0)
            warnings.push_back(
                point.visits == 0
                    ? fmt::format("\"{}\" was never reached.", point.name)
                    : fmt::format("\"{}\" has no ranking: its visits, {} in all, were too few or too far apart.",
                                  point.name, point.visits));
    }
    return warnings;
}

}  // namespace fulcrum::analysis
