#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace fulcrum::estimate {

// A measurement whose variance is taken to be inversely proportional to its weight.
struct Weighted {
    double value;
    double weight;
};

// Outside knowledge of the variance at weight 1, worth as much as `degrees` more measurements.
struct Prior {
    double variance = 0;
    size_t degrees = 0;
};

struct Estimate {
    double mean = 0;
    std::optional<double> margin;  // Half the width of a 95% interval. One measurement alone has none.
};

// A weighted mean that a few wild values cannot drag far, as when the machine stalls during a phase.
Estimate robust_mean(std::vector<Weighted> values, Prior prior = {});

double weighted_median(std::vector<Weighted> values);

// The two-sided 95% point of Student's t.
double t_quantile(size_t degrees);

}  // namespace fulcrum::estimate
