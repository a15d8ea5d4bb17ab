#include "estimate/error_model.h"

#include <cmath>

namespace fulcrum::estimate {
namespace {

// A pause is not quite faster code to the caches, the scheduler and the time that a thread takes to wake. No number of
// pairs reduces that error, which is a share of the pauses.
constexpr double error_of_pauses = 0.04;

// In a margin. The shares improve as the run goes on, so their mean is better than each pair's own error suggests.
constexpr double credit_errors = 1.4;

// The profiler nearly always adds less than this, so a measurement of its cost that is much rougher says little.
constexpr double usual_cost = 0.06;

// The part of `value` that stands out from its margin: half where the two are equal.
double significant_part(double value, double margin) {
    return value != 0 ? value * value * value / (value * value + margin * margin) : 0;
}

}  // namespace

CurvePoint with_all_errors(const Measured& measured) {
    // The profiler adds the same time to both sides of a pair, and so makes the gain a smaller share.
    const double cost_margin = measured.cost.margin.value_or(INFINITY);
    const double trust = usual_cost * usual_cost / (usual_cost * usual_cost + cost_margin * cost_margin);
    const double corrected = trust * std::max(measured.cost.mean, 0.0);
    // On real servers, the correction has been off by as much as its own size.
    const double cost_left = std::hypot(corrected, usual_cost * std::sqrt(1 - trust));
    const double scale = 100 * (1 + corrected);
    // No overhead can hide a gain of more than the speed-up itself.
    const double gain = std::min(scale * measured.gain, 100 * std::max(measured.gain, measured.speedup));
    const double paused = scale * measured.paused;
    const double most = measured.is_latency ? 100 : paused;
    if (!measured.noise) return {.gain = std::clamp(gain, -most, most), .low = -100, .high = 100, .most = most};

    const double at_stake = measured.is_latency ? std::max(paused, std::abs(gain)) : paused;
    const double of_method =
        at_stake * std::hypot(error_of_pauses, credit_errors * measured.credit_error, measured.displaced / 2);
    const double margin = std::hypot(scale * *measured.noise, of_method, gain * cost_left);
    if (measured.is_latency) return {.gain = gain, .low = gain - margin, .high = std::min(gain + margin, 100.0)};

    // A gain or a loss of much more than the pauses needs a side effect, as on contention, so chance is the likelier
    // cause.
    const double plausible = paused * (1 + 2 * error_of_pauses);
    const bool is_repeated = measured.pairs >= CurvePoint::fewest_pairs;
    const double excess =
        is_repeated ? significant_part(std::max(std::abs(gain) - plausible, 0.0), scale * *measured.noise) : 0;
    const double likeliest = std::clamp(gain, -plausible - excess, plausible + excess);
    const double bound = plausible + 2 * excess + of_method + 0.5;
    return {.gain = likeliest,
            .low = std::max(likeliest - margin, -bound),
            .high = std::min({likeliest + margin, bound, 100.0}),
            .most = bound};
}

}  // namespace fulcrum::estimate
