// Predicts the gain from changes, by replaying the run with them. web/src/replay does the same in a page.
#pragma once

#include "analysis/explain/mixes.h"
#include "analysis/explain/replay.h"
#include "analysis/request.h"
#include "analysis/results/explanation.h"

namespace fulcrum::analysis::explain {

class WhatIfs {
public:
    // What every change is compared with.
    struct Baseline {
        std::vector<double> processor_time;  // By mix.
        bool was_displaced = false;
        std::array<double, 3> lengths = {};  // By the usual reading, by the strict, and alone.
        double misfit = 0;                   // Of the first with the recording, in percent.
    };

    // `processor_time` is by mix.
    WhatIfs(const Codes& codes, const Mixes& mixes, const Model& model, std::vector<double> processor_time,
            Nanos length);

    const Baseline& baseline() const { return baseline_; }

    // Throws Failure for a pattern that is malformed, or that finds nothing.
    Scenario answer(const Questions& questions, const std::vector<PathJob>& jobs);
    // Fills in the changes, the pairs and the scaling.
    void survey(uint32_t most_threads, Explanation& found);

private:
    // By code, what its time is multiplied by.
    using Factors = std::vector<float>;

    template <class IsChosen>
    bool shorten(Factors& factors, IsChosen is_chosen, double percent) const;
    Factors shortening(std::initializer_list<std::string_view> functions, double percent) const;
    void shorten_jobs(const WhatIf& what_if, const std::vector<PathJob>& jobs);
    std::vector<float> by_mix(const Factors& factors) const;
    double gain_of(Conditions conditions, std::vector<double>* path = nullptr);
    double gain_of(const Factors& factors) { return gain_of({by_mix(factors), model_.processors}); }
    double sampling_error(const Factors& factors, std::span<const float> of_mixes) const;
    Prediction predict(const Factors& factors, uint32_t processors, std::optional<double> known_gain = {});
    std::vector<std::pair<std::string, double>> shares_of(const std::vector<double>& by_mix) const;
    bool can_afford(size_t replays) const;

    void rank_changes(Explanation& found);
    void find_limit(Speedup& change, const std::map<std::string, double>& shares_before);
    void find_pairs(Explanation& found);

    const Codes& codes_;
    const Mixes& mixes_;
    const Model& model_;
    Baseline baseline_;
    size_t replays_ = 0;
    std::vector<float> strand_factors_;  // Empty unless jobs were asked about.
};

}  // namespace fulcrum::analysis::explain
