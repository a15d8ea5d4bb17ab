// What changes to an explained run would gain: the one that was asked about, or the best that were found.
#include <fmt/format.h>

#include <cmath>

#include "base/patterns.h"
#include "present/report/format.h"
#include "present/sections/explain.h"

namespace fulcrum::present {

namespace {

using analysis::Explanation;
using analysis::Prediction;
using analysis::Profile;
using analysis::Speedup;
using analysis::SpeedupPair;

std::string format_range(const Prediction& found) {
    return fmt::format("{:.1f} to {:.1f}", to_tenths(found.low), to_tenths(found.high));
}

std::string format_outcome(const Prediction& found) {
    const double gain = to_tenths(found.gain);
    return gain >= 0 ? fmt::format("the run would take {:.1f}% less time ({})", gain, format_range(found))
                     : fmt::format("the run would take {:.1f}% more time ({})", -gain,
                                   format_range({0, -found.high, -found.low}));
}

template <class Item, class Get>
void add_prediction(Rows<Item>& rows, Get prediction_in) {
    rows.both("gain", "gain", Unit::percent,
              [=](const auto& row) { return to_tenths(std::invoke(prediction_in, row).gain); })
        .data("low", Unit::percent, [=](const auto& row) { return to_tenths(std::invoke(prediction_in, row).low); })
        .data("high", Unit::percent, [=](const auto& row) { return to_tenths(std::invoke(prediction_in, row).high); })
        .shown("interval", Unit::figure,
               [=](const auto& row) { return format_range(std::invoke(prediction_in, row)); });
}

// A causal run measures what the replay computes.
Paragraph confirmation(const Profile& profile, const std::string& pattern, double percent) {
    Words words = {"fulcrum", "causal", "--function", pattern, "--speedups", fmt::format("{:.0f}", percent)};
    if (profile.attached_pid != 0) {
        words.insert(words.end(), {"--pid", std::to_string(profile.attached_pid)});
    } else {
        if (!profile.explanation->has_progress_points) words.insert(words.end(), {"--runs", "10"});
        words.emplace_back("--");
        words.insert(words.end(), profile.command.begin(), profile.command.end());
    }
    return {format_command(words), "  To confirm it by experiment: "};
}

std::string fidelity_of(const Explanation& found) {
    return fmt::format(
        "Replayed with no change, the run takes {}, against the recorded {}. The intervals include that difference.",
        format_duration(found.replayed), format_duration(found.length));
}

constexpr const char* assumptions_of_scaling =
    "This is for the threads that the run had, each free to use any processor. It assumes that they would not contend "
    "more for memory or caches, and that a thread which spins takes no processor from others.";

void add_best_changes(const Profile& profile, size_t top, Report& report) {
    const Explanation& found = *profile.explanation;
    Rows rows(all_of(found.changes), "what_ifs");
    add_prediction(rows, &Speedup::halved);
    rows.both(
            "gain_if_removed", "if removed", Unit::percent,
            [](const Speedup& one) {
                return only_if(one.gain_if_removed.has_value(), to_tenths(one.gain_if_removed.value_or(0)));
            },
            Style::spare)
        .both("function", "function", Unit::function, [](const Speedup& one) { return one.place.function; })
        .data("file", Unit::text, [](const Speedup& one) { return one.place.file; })
        .data("line", Unit::number, [](const Speedup& one) { return one.place.line; })
        .data("stops_paying_at", Unit::number, &Speedup::stops_paying_at)
        .data("takes_over", Unit::text,
              [](const Speedup& one) { return only_if(!one.takes_over.empty(), one.takes_over); })
        .shown(
            "limit", Unit::text,
            [](const Speedup& one) {
                if (!one.stops_paying_at) return std::string();
                return fmt::format("stops paying at {}%{}", *one.stops_paying_at,
                                   one.takes_over.empty() ? "" : "; then " + short_name(one.takes_over));
            },
            Style::wraps)
        .show("If one function took 50% less time", top);
    if (!found.changes.empty()) {
        rows.section.after = {{fidelity_of(found)}};
        const Speedup& best = found.changes.front();
        if (best.halved.low > 0)
            rows.section.after.push_back(confirmation(profile, "^" + quoted_pattern(best.place.function) + "$", 50));
    }
    report.add(rows);
}

void add_pairs(const Explanation& found, size_t top, Report& report) {
    Rows rows(all_of(found.pairs), "what_if_pairs");
    add_prediction(rows, &SpeedupPair::together);
    report.add(rows.both("gain_apart", "one at a time", Unit::percent,
                         [](const SpeedupPair& pair) { return to_tenths(pair.apart); })
                   .both("first", "function", Unit::function, &SpeedupPair::first)
                   .both("second", "and", Unit::function, &SpeedupPair::second)
                   .show("Pairs that pay more together, each taking 50% less time", top));
}

void add_scaling(const Explanation& found, Report& report) {
    using Point = std::pair<uint32_t, Prediction>;
    Rows rows(all_of(found.scaling), "scaling");
    rows.both("processors", "processors", Unit::count, &Point::first);
    add_prediction(rows, &Point::second);
    rows.shown("run", Unit::time,
               [&](const Point& point) {
                   return static_cast<Nanos>(static_cast<double>(found.length) * (1 - point.second.gain / 100));
               })
        .show(fmt::format("With another number of processors than {}", found.processors));
    if (!found.scaling.empty()) rows.section.after = {{assumptions_of_scaling}};
    report.add(rows);
}

void find_changes(const Explanation& found, std::vector<Conclusion>& summary) {
    std::vector<Conclusion> first;
    const auto at_stake = [&](const Prediction& one) {
        return static_cast<Nanos>(static_cast<double>(found.length) * one.gain / 100);
    };
    if (!found.changes.empty() && found.changes.front().halved.gain >= 1) {
        const Speedup& best = found.changes.front();
        const std::string limit =
            best.stops_paying_at
                ? fmt::format(
                      " Taking off more than {}% gains little{}.", *best.stops_paying_at,
                      best.takes_over.empty() ? "" : ", since " + short_name(best.takes_over) + " then sets the pace")
                : "";
        first.push_back({"what_if", prediction(best) + limit, "what_ifs", best.place, at_stake(best.halved)});
    }
    if (!found.pairs.empty()) {
        const SpeedupPair& pair = found.pairs.front();
        first.push_back(
            {"what_if_pair",
             fmt::format("If both {} and {} took 50% less time, {}. Their gains one at a time add up to only {:.1f}%.",
                         short_name(pair.first), short_name(pair.second), format_outcome(pair.together),
                         to_tenths(pair.apart)),
             "what_if_pairs",
             {pair.first},
             at_stake(pair.together),
             {},
             {pair.second}});
    }
    const auto more =
        std::ranges::find(found.scaling, 2 * found.processors, [](const auto& point) { return point.first; });
    if (more != found.scaling.end() && more->second.gain >= 10) {
        first.push_back({"processors",
                         fmt::format("With {} processors in place of {}, {}.", more->first, found.processors,
                                     format_outcome(more->second)),
                         "scaling",
                         {},
                         at_stake(more->second)});
    }
    summary.insert(summary.begin(), first.begin(), first.end());
}

}  // namespace

std::string prediction(const Speedup& change) {
    return fmt::format("If {} took 50% less time, {}.", short_name(change.place.function),
                       format_outcome(change.halved));
}

void add_scenario(const Profile& profile, size_t top, Report& report) {
    if (!profile.explanation || !profile.explanation->scenario) return;
    const Explanation& found = *profile.explanation;
    const analysis::Scenario& scenario = *found.scenario;
    Words conditions;
    for (const auto& part : scenario.parts)
        conditions.push_back(fmt::format("{}{} took {}% less time", part.is_of_jobs ? "the jobs with " : "",
                                         part.pattern, part.percent));
    if (scenario.processors)
        conditions.push_back(
            fmt::format("there were {} processors in place of {}", *scenario.processors, found.processors));
    report.summary.push_back(
        {"scenario", fmt::format("If {}, {}.", fmt::join(conditions, " and "), format_outcome(scenario.prediction)),
         "scenario"});
    report.add(Record("scenario")
                   .add("gain", Unit::percent, to_tenths(scenario.prediction.gain))
                   .add("low", Unit::percent, to_tenths(scenario.prediction.low))
                   .add("high", Unit::percent, to_tenths(scenario.prediction.high)));

    using Share = std::pair<std::string, double>;
    Rows rows(all_of(scenario.path), "scenario.critical_path");
    rows.both("share", "path", Unit::percent, [](const Share& one) { return to_tenths(one.second); })
        .both("name", "function", Unit::function, &Share::first)
        .show("The critical path after that change", top,
              [](const Share& one) { return one.second >= 0.5 ? std::lround(10 * one.second) : 0; });
    rows.section.after = {{fidelity_of(found)}};
    if (scenario.processors) rows.section.after.push_back({assumptions_of_scaling});
    if (scenario.parts.size() == 1 && !scenario.parts[0].is_of_jobs && !scenario.processors)
        rows.section.after.push_back(confirmation(profile, scenario.parts[0].pattern, scenario.parts[0].percent));
    report.add(rows);
}

void add_changes(const Profile& profile, size_t top, Report& report) {
    if (!profile.explanation || profile.explanation->scenario) return;
    add_best_changes(profile, top, report);
    add_pairs(*profile.explanation, top, report);
    add_scaling(*profile.explanation, report);
    find_changes(*profile.explanation, report.summary);
}

}  // namespace fulcrum::present
