// What experiments have shown, as both the planner and the report need it.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "recording/record.h"

namespace fulcrum::estimate {

// What a gain is a gain in.
struct Measure {
    recording::Id point = 0;
    bool is_latency = false;

    bool operator==(const Measure&) const = default;
    bool operator<(const Measure& other) const {
        return point != other.point ? point < other.point : is_latency < other.is_latency;
    }
};

struct Percentile {
    unsigned percent = 0;
    Nanos baseline = 0;
    Nanos predicted = 0;
};

enum class Verdict : uint8_t { gain, contention, no_gain, not_enough_data, paced };

// In percent, with a 95% interval.
struct CurvePoint {
    unsigned speedup = 0;
    double gain = 0;
    double low = 0;
    double high = 0;
    size_t experiments = 0;
    std::vector<Percentile> percentiles = {};
    double most = 100;  // That the time taken off the clock allows.

    // Less than this either way is not worth anyone's effort.
    static constexpr double negligible = 3;

    // Two pairs can agree by chance, and one has only the baselines' spread to go by.
    static constexpr size_t fewest_pairs = 3;

    double margin() const { return std::max(high - gain, gain - low); }
    bool has_interval() const { return low > -100 || high < 100; }
    bool differs_from_zero() const { return low > 0 || high < 0; }

    // A gain that is well measured beats a slightly larger one that may be luck.
    double merit() const { return gain - (gain - low) / 2; }
};

struct Curve {
    std::vector<CurvePoint> points;
    size_t headline = 0;  // The point by which it is ranked.
    Verdict verdict = Verdict::not_enough_data;
    double share_of_run = 1;  // In which the code runs. The gains count for it already.
    std::optional<unsigned> flattens_at;
    bool timed_by_probes = false;

    const CurvePoint& head() const { return points[headline]; }
};

// How much longer a visit or a request takes under the profiler, as a share of its time alone.
struct Cost {
    double mean = 0;
    std::optional<double> margin;
    size_t pairs = 0;
};

// How much of a check's pauses showed in the real pace: 1 if all of them.
struct Response {
    double mean = 1;
    double margin = 1;
    size_t pairs = 0;
    double from_load = 0;  // The part of the margin that more pairs do not narrow.

    double low() const { return mean - margin; }
    double high() const { return mean + margin; }
    bool may_be_nil() const { return low() < 0.03; }
    bool seems_nil() const { return pairs >= 2 && mean < 0.4 && may_be_nil(); }
    // It stands out from the noise. Other load makes that uneven, so it then counts up to twice.
    bool is_shown() const {
        const double noise = margin - from_load;
        return mean - noise - std::min(from_load, noise) >= 0.03;
    }
    // It is surely less than `other`, and nearer to nothing. That denies a gain, so a few pairs must be twice as sure.
    bool is_nil_beside(double other) const {
        const double most = std::max(mean, 0.0) + (pairs < 8 ? 2 : 1) * margin;
        return pairs >= CurvePoint::fewest_pairs && most < other && mean < other / 2;
    }
};

struct Pacing {
    Response to_running;     // With only running code paused.
    Response to_everything;  // With outside waits paused too.
    bool has_outside_waits = true;

    // Slower code leaves the pace as it is, so faster code will too.
    bool is_paced() const { return to_running.may_be_nil() && (to_running.is_nil_beside(0.3) || keeps_time()); }
    // Pausing everything shows in full or not at all, which tells through more noise than the other check does.
    bool keeps_time() const {
        return to_everything.may_be_nil() && to_everything.is_nil_beside(0.85) &&
               std::abs(to_everything.mean) + to_everything.margin < 0.6;
    }
    // A check points to a pace that is set from outside, though it may not be sure yet.
    bool casts_doubt_on_waits() const { return to_everything.seems_nil() || is_fixed(); }
    bool casts_doubt_on_code() const {
        // With no wait to take up the slack, other load is the likelier cause of a weak response.
        if (!has_outside_waits && to_running.high() >= 0.5) return casts_doubt_on_waits();
        const bool is_weak = to_running.pairs >= 2 && to_running.mean < 0.4 + to_running.from_load / 2;
        return (is_weak && !to_running.is_shown()) || casts_doubt_on_waits();
    }
    // Not even longer waits change it: it follows a clock, or something outside the run.
    bool is_fixed() const { return is_paced() && ignores_waits(); }
    // The same, and checks with longer waits have been made to show it.
    bool is_shown_fixed() const { return is_paced() && to_everything.seems_nil(); }
    bool ignores_waits() const { return to_everything.pairs == 0 || to_everything.mean < 0.5; }
    double most_response() const { return std::min(to_running.high(), to_everything.high()); }
    bool escapes_pauses() const { return to_everything.pairs >= 3 && to_everything.high() < 0.85; }
};

}  // namespace fulcrum::estimate
