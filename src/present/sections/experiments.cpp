// What a causal run predicts: a ranking for each progress point, and the curves of the best.
#include <fmt/format.h>

#include <cmath>

#include "present/sections/causal.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Goal;
using analysis::Opportunity;
using analysis::Profile;
using analysis::ProgressPoint;
using estimate::CurvePoint;
using estimate::Percentile;
using estimate::Verdict;
using recording::TargetKind;
using Ranking = std::vector<const Opportunity*>;

double rounded(double points) { return std::round(points * 100) / 100; }

std::optional<double> unless_zero(double value) { return value != 0 ? std::optional(value) : std::nullopt; }

Value cost_of(const estimate::Cost& cost) {
    if (!cost.margin) return {};
    return value_of(Record()
                        .add("percent", Unit::percent, rounded(100 * cost.mean))
                        .add("margin", Unit::percent, rounded(100 * *cost.margin))
                        .add("pairs", Unit::count, cost.pairs));
}

auto percentile_rows(const std::vector<Percentile>& percentiles) {
    return Rows(all_of(percentiles))
        .data("percent", Unit::number, &Percentile::percent)
        .data("seconds", Unit::duration, &Percentile::baseline);
}

auto curve_of(const Opportunity& found) {
    const auto percentiles = [](const CurvePoint& point) {
        return only_if(
            !point.percentiles.empty(),
            percentile_rows(point.percentiles).data("predicted_seconds", Unit::duration, &Percentile::predicted));
    };
    return Rows(all_of(found.curve.points))
        .data("speedup", Unit::number, &CurvePoint::speedup)
        .data("gain", Unit::percent, [](const CurvePoint& point) { return rounded(point.gain); })
        .data("low", Unit::percent, [](const CurvePoint& point) { return rounded(point.low); })
        .data("high", Unit::percent, [](const CurvePoint& point) { return rounded(point.high); })
        .data("experiments", Unit::count, &CurvePoint::experiments)
        .data("percentiles", Unit::table, percentiles);
}

const char* by_of(const Opportunity& found) {
    if (found.kind == TargetKind::code) return found.is_function ? "function" : "line";
    if (found.kind == TargetKind::kernel) return "kernel";
    return found.kind == TargetKind::region ? "region" : "module";
}

void add_experiments_as_data(const Profile& profile, Report& report) {
    report.add(Rows(all_of(profile.progress_points), "progress_points")
                   .data("name", Unit::text, &ProgressPoint::name)
                   .data("visits", Unit::count, &ProgressPoint::visits)
                   .data("begins", Unit::count, &ProgressPoint::begins)
                   .data("interval_seconds", Unit::duration,
                         [](const ProgressPoint& point) { return unless_zero(point.interval); })
                   .data("latency_seconds", Unit::duration,
                         [](const ProgressPoint& point) { return unless_zero(point.latency); })
                   .data("percentiles", Unit::table,
                         [](const ProgressPoint& point) { return percentile_rows(point.percentiles); })
                   .data("paced", Unit::text, &ProgressPoint::is_paced)
                   .data("profiler_cost", Unit::table, [](const ProgressPoint& point) { return cost_of(point.cost); })
                   .data("profiler_latency_cost", Unit::table,
                         [](const ProgressPoint& point) { return cost_of(point.latency_cost); }));
    report.add(Rows(all_of(profile.suggestions), "suggested_points")
                   .data("function", Unit::text, &analysis::Suggestion::function)
                   .data("calls_per_second", Unit::real,
                         [](const analysis::Suggestion& one) { return rounded(one.calls_per_second); }));
    const auto share = [&](const Opportunity& one) {
        return rounded(share_of(one.processor_time, profile.unfiltered_processor_time).value_or(0));
    };
    report.add(Rows(all_of(profile.causal), "causal")
                   .data("progress_point", Unit::text, &Opportunity::progress_point)
                   .data("kind", Unit::text, [](const Opportunity& one) { return key_of(one.goal); })
                   .data("by", Unit::text, by_of)
                   .data("function", Unit::text, &Opportunity::function)
                   .data("file", Unit::text, &Opportunity::file)
                   .data("line", Unit::number, &Opportunity::line)
                   .data("inclusive", Unit::text, &Opportunity::inclusive)
                   .data("processor_seconds", Unit::time, &Opportunity::processor_time)
                   .data("processor_share", Unit::percent, share)
                   .data("outside_wait_seconds", Unit::time, &Opportunity::external_waits)
                   .data("share_of_run", Unit::percent,
                         [](const Opportunity& one) { return rounded(100 * one.curve.share_of_run); })
                   .data("timed_by", Unit::text,
                         [](const Opportunity& one) { return one.curve.timed_by_probes ? "probes" : "ticks"; })
                   .data("verdict", Unit::text, [](const Opportunity& one) { return key_of(one.curve.verdict); })
                   .data("seconds_to_settle", Unit::time, &Opportunity::time_to_settle)
                   .data("flattens_at", Unit::number, [](const Opportunity& one) { return one.curve.flattens_at; })
                   .data("curve", Unit::table, curve_of));
}

std::string interval_of(const CurvePoint& point) {
    return point.has_interval() ? fmt::format("{:.1f} to {:.1f}", point.low, point.high) : "?";
}

std::string percentiles_of(const std::vector<Percentile>& percentiles, bool with_prediction) {
    std::vector<std::string> parts;
    parts.reserve(percentiles.size());
    for (const Percentile& one : percentiles) {
        parts.push_back(
            fmt::format("{} {}{}", one.percent == 50 ? "median" : fmt::format("{}th percentile", one.percent),
                        format_duration(one.baseline), with_prediction ? " to " + format_duration(one.predicted) : ""));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string baseline_of(const ProgressPoint& point, bool is_latency) {
    const estimate::Cost& cost = is_latency ? point.latency_cost : point.cost;
    const std::string of_profiler =
        cost.margin ? fmt::format(" The profiler adds {:.1f}% to that, give or take {:.1f}, which the gains allow for.",
                                  100 * cost.mean, 100 * *cost.margin)
                    : "";
    if (!is_latency)
        return fmt::format("It takes {} now.{}", format_duration(static_cast<Nanos>(point.interval)), of_profiler);
    return fmt::format("It takes {} now on average{}.{}", format_duration(static_cast<Nanos>(point.latency)),
                       point.percentiles.empty() ? "" : ": " + percentiles_of(point.percentiles, false), of_profiler);
}

void add_ranking(const Profile& profile, const Ranking& ranking, size_t top, Report& report) {
    const Opportunity& first = *ranking.front();
    const auto processor = [&](const Opportunity& one) -> std::string {
        if (one.kind == TargetKind::kernel) return "device";
        return one.is_wait() ? "wait" : format_share(one.processor_time, profile.unfiltered_processor_time);
    };
    const auto place = [=](const Opportunity& one) { return std::ranges::find(ranking, &one) - ranking.begin(); };
    Rows rows(ranking);
    rows.shown("", Unit::number, [=](const Opportunity& one) { return place(one) + 1; })
        .shown("processor", Unit::figure, processor)
        .shown(
            "less", Unit::figure, [](const Opportunity& one) { return fmt::format("{}%", one.curve.head().speedup); },
            Style::spare)
        .shown("gain", Unit::percent, [](const Opportunity& one) { return one.curve.head().gain; })
        .shown("95% interval", Unit::figure, [](const Opportunity& one) { return interval_of(one.curve.head()); })
        .shown("code", Unit::text,
               [](const Opportunity& one) {
                   return Link{name_of(one), one.file, one.line};
               })
        .shown("verdict", Unit::text, verdict_of)
        .show(first.goal == Goal::latency ? "What to optimise, to cut the latency of \"" + first.progress_point + "\""
                                          : "What to optimise, to shorten " + unit_of(first),
              top);

    Section& section = rows.section;
    // That the hottest code is not worth the effort is part of the answer, wherever it ranks.
    if (const size_t hottest = place(*std::ranges::max(ranking, {}, &Opportunity::processor_time)); hottest >= top)
        section.shown_rows.push_back(hottest);
    if (const size_t hidden = ranking.size() - section.shown_rows.size())
        section.after = {{fmt::format("and {} more, which --top shows", hidden)}};
    const auto point = std::ranges::find(profile.progress_points, first.progress_point, &ProgressPoint::name);
    if (point != profile.progress_points.end())
        section.before = {{baseline_of(*point, first.goal == Goal::latency), ""}};
    report.add(rows);
}

// One for all the curves of a ranking, so that they can be compared by eye.
std::pair<double, double> scale_of(const Ranking& ranking) {
    std::pair<double, double> scale = {-5, 25};
    for (const Opportunity* opportunity : ranking) {
        for (const CurvePoint& point : opportunity->curve.points) {
            if (point.differs_from_zero())
                scale = {std::min(scale.first, std::max(point.gain, -100.0)), std::max(scale.second, point.gain)};
        }
    }
    return scale;
}

std::string time_taken_by(const Profile& profile, const Opportunity& found) {
    const std::string where = found.is_line() ? short_name(found.function) : format_place(found.file, found.line);
    const char* of_what = found.kind == TargetKind::kernel ? "on the device" : "of waiting";
    return fmt::format("{} of the processor time{}{}",
                       format_share(found.processor_time, profile.unfiltered_processor_time),
                       found.is_wait() ? fmt::format(" and {} {}", format_time(found.external_waits), of_what) : "",
                       where.empty() ? "" : ", in " + where);
}

void add_curve(const Profile& profile, const Opportunity& found, size_t number, std::pair<double, double> scale,
               Report& report) {
    const std::string indent(5, ' ');
    const estimate::Curve& curve = found.curve;
    Rows rows(all_of(curve.points));
    rows.shown("", Unit::figure, [](const CurvePoint& point) { return fmt::format("   {:>3}% less", point.speedup); })
        .shown("", Unit::interval,
               [=](const CurvePoint& point) {
                   return Interval{point.gain, point.low, point.high, scale.first, scale.second};
               })
        .shown("", Unit::percent, &CurvePoint::gain)
        .shown("", Unit::text, interval_of)
        .shown("", Unit::text,
               [](const CurvePoint& point) {
                   return fmt::format("{} experiment{}", point.experiments, point.experiments == 1 ? "" : "s");
               })
        .show("");
    Section& section = rows.section;
    section.before = {{prediction(found), fmt::format("{:>3}. ", number)}, {time_taken_by(profile, found), indent}};
    if (found.is_line() && !found.source.empty())
        section.before.push_back({std::string(stripped(found.source)), indent});
    if (!curve.head().percentiles.empty())
        section.after.push_back(
            {fmt::format("At {}% less: {}.", curve.head().speedup, percentiles_of(curve.head().percentiles, true)),
             indent});
    if (curve.flattens_at)
        section.after.push_back(
            {fmt::format("The curve is flat from about {}% less, where something else starts to set the pace.",
                         *curve.flattens_at),
             indent});
    if (curve.share_of_run < 1)
        section.after.push_back({fmt::format("It runs for about {:.0f}% of the run, and these gains are of the whole.",
                                             100 * curve.share_of_run),
                                 indent});
    report.add(rows);
}

std::vector<Ranking> rankings_of(const Profile& profile) {
    std::vector<Ranking> rankings;
    for (const Opportunity& found : profile.causal) {
        const auto known = std::ranges::find_if(rankings, [&](const Ranking& one) {
            return one[0]->progress_point == found.progress_point && one[0]->goal == found.goal;
        });
        (known != rankings.end() ? *known : rankings.emplace_back()).push_back(&found);
    }
    return rankings;
}

std::string title_of(const Opportunity& found) {
    return (found.is_wait() && found.kind != TargetKind::kernel ? "the wait in " : "") + name_of(found) +
           (found.is_line() && !found.function.empty() ? " in " + short_name(found.function) : "");
}

void find_gains(const Profile& profile, std::vector<Conclusion>& summary) {
    constexpr size_t most = 3;
    const auto add = [&](const char* kind, const std::string& text, const Opportunity& found) {
        summary.push_back({kind, text, "causal", {found.function, found.file, found.line}});
    };
    std::set<std::pair<std::string, Goal>> goals;
    for (const Opportunity& best : profile.causal) {
        if (best.curve.verdict != Verdict::gain || !goals.emplace(best.progress_point, best.goal).second ||
            goals.size() > most)
            continue;
        add("gain",
            fmt::format("{} {}. I{}.", summary.empty() ? "Optimise" : "Also", title_of(best),
                        prediction(best, "it").substr(1)),
            best);
    }
    const Opportunity& first = profile.causal.front();
    if (summary.empty()) add("no_gain", fmt::format("No gain has been shown. At best, {}.", prediction(first)), first);

    const Opportunity& hottest = *std::ranges::max_element(profile.causal, {}, &Opportunity::processor_time);
    const auto gains_with_it = [&](const Opportunity& found) {
        return found.curve.verdict == Verdict::gain && name_of(found) == name_of(hottest);
    };
    if (&hottest == &first || std::ranges::any_of(profile.causal, gains_with_it)) return;
    add("no_gain",
        fmt::format("The hottest code is {}, with {} of the processor time, but {}.", title_of(hottest),
                    format_share(hottest.processor_time, profile.unfiltered_processor_time), prediction(hottest, "it")),
        hottest);
}

}  // namespace

void add_experiments(const Profile& profile, size_t top, Report& report) {
    if (profile.mode != "causal") return;
    add_experiments_as_data(profile, report);
    for (const Ranking& ranking : rankings_of(profile)) {
        add_ranking(profile, ranking, top, report);
        for (size_t i = 0; i < std::min(ranking.size(), (top + 1) / 2); ++i) {
            const Verdict verdict = ranking[i]->curve.verdict;
            if (i == 0 ? verdict != Verdict::paced : verdict == Verdict::gain || verdict == Verdict::contention)
                add_curve(profile, *ranking[i], i + 1, scale_of(ranking), report);
        }
    }
    if (!profile.causal.empty()) find_gains(profile, report.summary);
}

}  // namespace fulcrum::present
