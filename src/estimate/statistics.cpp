#include "estimate/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace fulcrum::estimate {
namespace {

// Pulls values in to within a few robust standard deviations of the median.
void winsorize(std::vector<Weighted>& values) {
    constexpr size_t fewest = 5;
    constexpr double deviations_allowed = 2.5;
    constexpr double deviation_per_median = 1.4826;
    if (values.size() < fewest) return;
    const double centre = weighted_median(values);
    std::vector<Weighted> distances;
    distances.reserve(values.size());
    for (const Weighted& item : values)
        distances.push_back({std::abs(item.value - centre) * std::sqrt(item.weight), 1});
    const double limit = deviations_allowed * deviation_per_median * weighted_median(distances);
    for (Weighted& item : values) {
        const double reach = limit / std::sqrt(item.weight);
        item.value = std::clamp(item.value, centre - reach, centre + reach);
    }
}

double weighted_mean(const std::vector<Weighted>& values, double total_weight) {
    double sum = 0;
    for (const Weighted& item : values) sum += item.value * item.weight;
    return sum / total_weight;
}

}  // namespace

double weighted_median(std::vector<Weighted> values) {
    std::ranges::sort(values, {}, &Weighted::value);
    double remaining = 0;
    for (const Weighted& item : values) remaining += item.weight / 2;
    for (const Weighted& item : values) {
        if ((remaining -= item.weight) <= 0) return item.value;
    }
    return values.back().value;
}

double t_quantile(size_t degrees) {
    constexpr std::array first = {12.706, 4.303, 3.182, 2.776, 2.571};
    if (degrees <= first.size()) return first[std::max<size_t>(degrees, 1) - 1];
    // The Cornish-Fisher expansion about the normal quantile, which from here on is good to 0.01.
    const auto n = static_cast<double>(degrees);
    return 1.95996 + 2.37227 / n + 2.82250 / (n * n) + 2.55585 / (n * n * n);
}

Estimate robust_mean(std::vector<Weighted> values, Prior prior) {
    if (values.empty()) return {};
    double total_weight = 0;
    for (const Weighted& item : values) total_weight += item.weight;
    // The interval keeps the whole spread, so it errs on the wide side when there are wild values.
    const double plain_mean = weighted_mean(values, total_weight);
    double squares = prior.variance * static_cast<double>(prior.degrees);
    for (const Weighted& item : values) squares += item.weight * (item.value - plain_mean) * (item.value - plain_mean);
    const size_t degrees = values.size() - 1 + prior.degrees;

    winsorize(values);
    Estimate result = {weighted_mean(values, total_weight), std::nullopt};
    if (degrees != 0)
        result.margin = t_quantile(degrees) * std::sqrt(squares / static_cast<double>(degrees) / total_weight);
    return result;
}

}  // namespace fulcrum::estimate
