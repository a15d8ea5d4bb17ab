// Gains are those that Coz's plotter draws. It has no intervals, so those come from the spread between experiments.
#include "analysis/coz/coz_import.h"

#include <cmath>

#include "analysis/causal/ranking.h"
#include "base/failure.h"
#include "base/ranking.h"
#include "base/text.h"
#include "estimate/experiments.h"

namespace fulcrum::analysis {
namespace {

using Measurements = std::vector<CozProfile::Measurement>;

constexpr double coz_sample_period = millisecond;

Nanos to_nanos(double time) { return static_cast<Nanos>(std::min(time, 1e18)); }

struct Pace {
    double time = 0;
    double count = 0;
    double squares = 0;
    size_t degrees = 0;

    explicit Pace(const Measurements& all) {
        for (const auto& one : all) {
            time += one.time;
            count += one.count;
        }
        for (const auto& one : all) {
            if (one.count != 0) {
                squares += one.count * std::pow(one.time / one.count - mean(), 2);
                ++degrees;
            }
        }
        degrees = saturating_sub(degrees, size_t{1});
    }

    // As in Coz's plotter.
    bool is_usable() const { return count >= 5 && time > 0; }
    double mean() const { return time / count; }

    // A line has one or two experiments at each speed-up, too few to tell their spread without the point's others.
    std::optional<double> margin(estimate::Prior prior) const {
        const size_t all = degrees + prior.degrees;
        if (all == 0) return std::nullopt;
        const double variance =
            (squares + prior.variance * static_cast<double>(prior.degrees)) / static_cast<double>(all);
        return estimate::t_quantile(all) * std::sqrt(variance / count);
    }
};

estimate::Prior pooled_spread(const std::map<std::string, CozProfile::Series>& by_selection) {
    constexpr size_t most_degrees = 20;
    double squares = 0;
    size_t degrees = 0;
    for (const auto& [selected, series] : by_selection) {
        for (const auto& [speedup, measurements] : series) {
            const Pace pace(measurements);
            squares += pace.squares;
            degrees += pace.degrees;
        }
    }
    return {squares / static_cast<double>(std::max<size_t>(degrees, 1)), std::min(degrees, most_degrees)};
}

estimate::Curve curve_from(const CozProfile::Series& series, const Pace& baseline, estimate::Prior prior) {
    estimate::Curve curve;
    for (const auto& [speedup, measurements] : series) {
        const Pace pace(measurements);
        if (speedup == 0 || !pace.is_usable()) continue;
        const double ratio = std::min(pace.mean() / baseline.mean(), 1e6);
        estimate::CurvePoint point = {speedup, 100 * (1 - ratio), -100, 100, measurements.size()};
        const auto own = pace.margin(prior);
        const auto of_baseline = baseline.margin(prior);
        if (own && of_baseline) {
            const double margin = std::min(100 * std::hypot(*own, ratio * *of_baseline) / baseline.mean(), 1e9);
            point.low = point.gain - margin;
            point.high = point.gain + margin;
        }
        curve.points.push_back(point);
    }
    if (!curve.points.empty()) estimate::judge(curve, true);
    return curve;
}

// Curves have different speed-ups, so they are ranked by a line through zero.
double slope_of(const Opportunity& found) {
    double products = 0;
    double squares = 0;
    for (const estimate::CurvePoint& point : found.curve.points) {
        const double weighted = static_cast<double>(point.experiments) * point.speedup;
        products += weighted * point.gain;
        squares += weighted * point.speedup;
    }
    return products / squares;
}

// rocprof-sys also selects functions.
Opportunity selection_called(const std::string& name) {
    Opportunity found;
    const size_t colon = name.rfind(':');
    const double line = colon != std::string::npos ? number_in(name.substr(colon + 1)).value_or(-1) : -1;
    found.is_function = line < 0 || line > INT32_MAX;
    if (found.is_function) {
        found.function = name;
        return found;
    }
    found.file = name.substr(0, colon);
    found.line = static_cast<uint32_t>(line);
    return found;
}

void add_samples(const CozProfile& coz, Profile& profile) {
    std::map<std::string, size_t> functions;
    for (const auto& [location, count] : coz.samples) {
        const Opportunity place = selection_called(location);
        const Times times = {to_nanos(count * coz_sample_period), to_nanos(count * coz_sample_period)};
        // Coz names no functions, so a file stands for all of its own.
        const std::string name =
            place.is_function ? place.function : "[" + place.file.substr(place.file.rfind('/') + 1) + "]";
        const auto [entry, added] = functions.try_emplace(name, profile.functions.size());
        if (added) profile.functions.push_back({name, "", place.file});
        Times& sum = profile.functions[entry->second].times;
        sum.total = sum.self += times.self;
        if (!place.is_function) profile.lines.push_back({place.file, place.line, entry->second, "", times, times.self});
        profile.samples += to_nanos(count);
        profile.unfiltered_processor_time = profile.processor_time += times.self;
    }
}

// Returns how many of the lines had no baseline of their own.
size_t add_point(const CozProfile& coz, const CozProfile::Point& point, Profile& profile) {
    const auto& [name, is_latency] = point;
    const auto& by_selection = coz.points.at(point);
    Measurements zeros;
    for (const auto& [selected, series] : by_selection) {
        if (series.contains(0)) std::ranges::copy(series.at(0), std::back_inserter(zeros));
    }
    const Pace common(zeros);
    if (!common.is_usable()) {
        profile.warnings.push_back(
            fmt::format("\"{}\" was not measured with a speed-up of 0, so it has no gains. Record for longer.", name));
        return 0;
    }
    if (profile.progress_points.empty() || profile.progress_points.back().name != name)
        profile.progress_points.push_back({name});
    ProgressPoint& row = profile.progress_points.back();
    (is_latency ? row.latency : row.interval) = std::min(common.mean(), 1e18);

    const estimate::Prior prior = pooled_spread(by_selection);
    size_t borrowed = 0;
    for (const auto& [selected, series] : by_selection) {
        for (const auto& [speedup, measurements] : series)
            (is_latency ? row.begins : row.visits) += to_nanos(Pace(measurements).count);
        const bool has_own = series.contains(0) && Pace(series.at(0)).is_usable();
        Opportunity found = selection_called(selected);
        found.curve = curve_from(series, has_own ? Pace(series.at(0)) : common, prior);
        if (found.curve.points.empty()) continue;
        borrowed += has_own ? 0 : 1;
        found.progress_point = name;
        found.goal = is_latency ? Goal::latency : name == "end-to-end" ? Goal::end_to_end : Goal::throughput;
        if (coz.samples.contains(selected))
            found.processor_time = to_nanos(coz.samples.at(selected) * coz_sample_period);
        if (found.curve.verdict == estimate::Verdict::not_enough_data)
            found.time_to_settle = time_to_settle(found.curve.head(), profile.duration);
        profile.causal.push_back(std::move(found));
    }
    return borrowed;
}

}  // namespace

Profile profile_of(const CozProfile& coz) {
    Profile profile;
    profile.mode = "causal";
    profile.imported_experiments = coz.experiments;
    profile.began = static_cast<Nanos>(coz.began);
    profile.duration = to_nanos(coz.runtime);
    add_samples(coz, profile);
    size_t borrowed = 0;
    for (const auto& [point, by_selection] : coz.points) borrowed += add_point(coz, point, profile);
    put_largest_first(profile.causal, [](const Opportunity& found) {
        return std::pair(found.curve.verdict == estimate::Verdict::gain, slope_of(found));
    });
    if (borrowed != 0)
        profile.warnings.push_back(
            fmt::format("{} of the curves have no experiment with a speed-up of 0, so they are set against the other "
                        "lines' baselines. Coz's plotter leaves them out.",
                        borrowed));
    if (profile.causal.empty())
        profile.warnings.emplace_back(
            "The profile has no experiment that shows a gain or a loss. Coz needs line tables, a progress point that "
            "is passed often, and a long run.");
    return profile;
}

Profile import_coz(const std::vector<std::string>& paths) {
    CozProfile coz;
    Words warnings;
    for (const std::string& path : paths) {
        if (!is_coz_profile(path))
            throw Failure("{} is not a profile of Coz's, as another of these is. Report them one at a time.", path);
        const std::string text = read_text(path, largest_coz_file);
        coz.add(text);
        const auto lines = std::ranges::count_if(lines_of(text), [](auto line) { return !stripped(line).empty(); });
        if (lines == std::ssize(coz.bad_lines))
            throw Failure("{} has none of Coz's records. Name a file that `coz run` wrote, with its tabs.", path);
        if (!coz.bad_lines.empty())
            warnings.push_back(
                fmt::format("{} lines of {} are not Coz's records or have impossible figures, and are left out. The "
                            "first is line {}.",
                            coz.bad_lines.size(), path, coz.bad_lines[0]));
    }
    Profile profile = profile_of(coz);
    profile.command = paths;
    profile.warnings.insert(profile.warnings.begin(), warnings.begin(), warnings.end());
    return profile;
}

}  // namespace fulcrum::analysis
