#include "analysis/explain/what_ifs.h"

#include <fmt/format.h>

#include <cmath>

#include "base/failure.h"
#include "base/patterns.h"
#include "base/ranking.h"

namespace fulcrum::analysis::explain {
namespace {

// Less than this is not worth anyone's effort.
constexpr double least_gain = 1;
// Of a prediction, with its interval.
constexpr size_t replays_for_each = 4;

}  // namespace

WhatIfs::WhatIfs(const Codes& codes, const Mixes& mixes, const Model& model, std::vector<double> processor_time,
                 Nanos length)
    : codes_(codes),
      mixes_(mixes),
      model_(model),
      baseline_{std::move(processor_time), model.displaced > static_cast<double>(length) / 200} {
    const std::vector<float> ones(mixes.size(), 1);
    baseline_.lengths[0] = std::max(replay(model, {ones, model.processors}), 1.0);
    baseline_.lengths[1] = model.has_two_readings
                               ? std::max(replay(model, {ones, model.processors, Readings::strict}), 1.0)
                               : baseline_.lengths[0];
    if (baseline_.was_displaced)
        baseline_.lengths[2] = std::max(replay(model, {ones, model.processors, Readings::usual, 1, true}), 1.0);
    baseline_.misfit = 100 * std::abs(baseline_.lengths[0] / static_cast<double>(std::max<Nanos>(length, 1)) - 1);
}

// Returns whether it chose any code.
template <class IsChosen>
bool WhatIfs::shorten(Factors& factors, IsChosen is_chosen, double percent) const {
    std::vector<bool> chosen(factors.size());
    bool has_any = false;
    for (size_t code = 1; code < factors.size(); ++code) {
        chosen[code] = chosen[codes_[code].caller] || is_chosen(codes_[code].function);
        if (chosen[code]) factors[code] *= static_cast<float>(1 - percent / 100);
        has_any = has_any || chosen[code];
    }
    return has_any;
}

WhatIfs::Factors WhatIfs::shortening(std::initializer_list<std::string_view> functions, double percent) const {
    Factors factors(codes_.all().size(), 1);
    shorten(
        factors, [&](const std::string& name) { return std::ranges::count(functions, name) != 0; }, percent);
    return factors;
}

std::vector<float> WhatIfs::by_mix(const Factors& factors) const {
    std::vector<float> found(mixes_.size(), 1);
    for (uint32_t mix = 0; mix < found.size(); ++mix) {
        for (const Mixes::Part& part : mixes_.parts(mix)) found[mix] -= part.share * (1 - factors[part.code]);
        found[mix] = std::max(found[mix], 0.0F);
    }
    return found;
}

double WhatIfs::gain_of(Conditions conditions, std::vector<double>* path) {
    conditions.strand_factors = strand_factors_;
    ++replays_;
    const size_t like = conditions.is_alone ? 2 : conditions.reading == Readings::strict ? 1 : 0;
    return 100 * (1 - replay(model_, conditions, path) / baseline_.lengths[like]);
}

// The standard error of the time that is saved, as a share of it.
double WhatIfs::sampling_error(const Factors& factors, std::span<const float> of_mixes) const {
    double saved = 0;
    double variance = 0;
    for (uint32_t mix = 0; mix < of_mixes.size(); ++mix) {
        saved += baseline_.processor_time[mix] * (1 - of_mixes[mix]);
        if (mixes_.samples(mix) == 0 || of_mixes[mix] == 1) continue;
        double spread = 0;
        for (const Mixes::Part& part : mixes_.parts(mix))
            spread += part.share * std::pow(factors[part.code] - of_mixes[mix], 2);
        // A few samples may all agree by chance.
        spread = std::max(spread, std::pow(1 - of_mixes[mix], 2) / (mixes_.samples(mix) + 1));
        variance += baseline_.processor_time[mix] * baseline_.processor_time[mix] * spread / mixes_.samples(mix);
    }
    return saved > 0 ? std::min(std::sqrt(variance) / saved, 1.0) : 0;
}

Prediction WhatIfs::predict(const Factors& factors, uint32_t processors, std::optional<double> known_gain) {
    const std::vector<float> of_mixes = by_mix(factors);
    const double gain = known_gain ? *known_gain : gain_of({of_mixes, processors});
    Prediction found = {gain, gain, gain};
    const auto widen = [&](const Conditions& conditions) {
        const double other = gain_of(conditions);
        found = {gain, std::min(found.low, other), std::max(found.high, other)};
    };
    if (model_.has_two_readings) widen({of_mixes, processors, Readings::strict});
    // What took a processor from this run may spare the next.
    if (baseline_.was_displaced) widen({of_mixes, processors, Readings::usual, 1, true});
    // At best, the waits of unknown cause were for the very code that is changed.
    const double best = std::ranges::min(factors) * (strand_factors_.empty() ? 1 : std::ranges::min(strand_factors_)) *
                        std::min(1.0, 1.0 * model_.processors / processors);
    if (model_.has_unknown_waits) widen({of_mixes, processors, Readings::usual, best});
    // Caches, memory and the scheduler answer to a change in ways that no replay knows.
    const double of_method = processors != model_.processors ? 0.1 : 0.04;
    const double margin =
        std::hypot(std::hypot(baseline_.misfit, 0.5), gain * of_method, gain * 2 * sampling_error(factors, of_mixes));
    return {gain, found.low - margin, std::min(found.high + margin, 100.0)};
}

// Largest first, in percent.
std::vector<std::pair<std::string, double>> WhatIfs::shares_of(const std::vector<double>& by_mix) const {
    std::map<std::string_view, double> by_name;
    double total = 0;
    for (uint32_t mix = 0; mix < by_mix.size(); ++mix) {
        if (by_mix[mix] == 0) continue;
        total += by_mix[mix];
        for (const Mixes::Part& part : mixes_.parts(mix))
            by_name[codes_[part.code].named.function] += by_mix[mix] * part.share;
    }
    std::vector<std::pair<std::string, double>> shares;
    shares.reserve(by_name.size());
    for (const auto& [name, time] : by_name) shares.emplace_back(name, 100 * time / total);
    put_largest_first(shares, [](const auto& one) { return one.second; });
    return shares;
}

void WhatIfs::shorten_jobs(const WhatIf& what_if, const std::vector<PathJob>& jobs) {
    const Patterns pattern("--what-if-job", {what_if.pattern});
    strand_factors_.resize(model_.starts.size(), 1);
    bool has_any = false;
    for (const PathJob& job : jobs) {
        if (!pattern.any_matches(fmt::format("{}", fmt::join(job.command, " ")))) continue;
        has_any = true;
        for (const uint32_t strand : job.strands)
            strand_factors_[strand] *= static_cast<float>(1 - what_if.percent / 100);
    }
    if (!has_any) throw Failure("{} finds no command line. `fulcrum report` lists the run's jobs.", pattern.name(0));
}

Scenario WhatIfs::answer(const Questions& questions, const std::vector<PathJob>& jobs) {
    Scenario scenario = {questions.what_ifs, questions.processors};
    Factors factors(codes_.all().size(), 1);
    for (const WhatIf& what_if : questions.what_ifs) {
        if (what_if.is_of_jobs) {
            shorten_jobs(what_if, jobs);
            continue;
        }
        const Patterns pattern("--what-if", {what_if.pattern});
        if (!shorten(
                factors, [&](const std::string& name) { return pattern.any_matches(name); }, what_if.percent)) {
            throw Failure(
                "{} finds no function that was seen to run or to wait. `fulcrum report` lists those that were.",
                pattern.name(0));
        }
    }
    const uint32_t processors = questions.processors.value_or(model_.processors);
    std::vector<double> path;
    scenario.prediction = predict(factors, processors, gain_of({by_mix(factors), processors}, &path));
    scenario.path = shares_of(path);
    return scenario;
}

// So that a long recording is surveyed less finely, and not for longer.
bool WhatIfs::can_afford(size_t replays) const {
    constexpr size_t most_ops = 200'000'000;
    return replays_ + replays <= replays_for_each ||
           (replays_ + replays) * (model_.ops.size() + mixes_.size()) <= most_ops;
}

void WhatIfs::rank_changes(Explanation& found) {
    constexpr size_t most_candidates = 12;
    // Where processors are scarce, code that is off the path gains too.
    std::map<std::string, std::pair<CodePlace, double>> weights;
    for (const PathRow& row : found.path) {
        if (row.place.function.starts_with("[")) continue;
        auto& [place, weight] = weights.try_emplace(row.place.function, row.place, 0).first->second;
        weight += static_cast<double>(row.time) + static_cast<double>(row.processor_time) / model_.processors;
    }
    std::vector<std::pair<CodePlace, double>> candidates;
    for (const auto& [name, one] : weights) {
        if (one.second >= static_cast<double>(found.length) / 100) candidates.push_back(one);
    }
    put_largest_first(candidates, [](const auto& one) { return one.second; });
    candidates.resize(std::min(candidates.size(), most_candidates));
    for (const auto& [place, weight] : candidates) {
        if (can_afford(replays_for_each))
            found.changes.push_back({place, predict(shortening({place.function}, 50), model_.processors)});
    }
    put_largest_first(found.changes, [](const Speedup& one) { return one.halved.gain; });
}

// The gain grows steadily until another path is as long, and hardly at all after that.
void WhatIfs::find_limit(Speedup& change, const std::map<std::string, double>& shares_before) {
    constexpr double small = 10;
    std::vector<double> path;
    const double most = gain_of({by_mix(shortening({change.place.function}, 100)), model_.processors}, &path);
    change.gain_if_removed = most;
    const double slope = std::max(gain_of(shortening({change.place.function}, small)) / small, change.halved.gain / 50);
    if (most < least_gain || most > 85 * slope) return;
    constexpr unsigned step = 5;
    change.stops_paying_at = std::max<unsigned>(std::lround(most / slope / step) * step, step);
    // What has most time on the new path that it did not have on the old.
    double largest_rise = 0;
    for (const auto& [name, share] : shares_of(path)) {
        const double rise = share * (1 - most / 100) - (shares_before.contains(name) ? shares_before.at(name) : 0);
        if (rise <= largest_rise || name == change.place.function) continue;
        largest_rise = rise;
        change.takes_over = name;
    }
}

void WhatIfs::find_pairs(Explanation& found) {
    constexpr size_t most_paired = 6;
    constexpr double least_extra = 5;
    std::map<std::string_view, Nanos> sizes;
    for (const PathRow& row : found.path) sizes[row.place.function] += std::max(row.time, row.processor_time);
    std::vector<const Speedup*> largest;
    largest.reserve(found.changes.size());
    for (const Speedup& change : found.changes) largest.push_back(&change);
    put_largest_first(largest, [&](const Speedup* one) { return sizes[one->place.function]; });
    largest.resize(std::min(largest.size(), most_paired));
    for (size_t later = 1; later < largest.size(); ++later) {
        for (size_t earlier = 0; earlier < later && can_afford(replays_for_each); ++earlier) {
            const Speedup& a = *largest[earlier];
            const Speedup& b = *largest[later];
            const Factors factors = shortening({a.place.function, b.place.function}, 50);
            const double apart = a.halved.gain + b.halved.gain;
            if (const double gain = gain_of(factors); gain >= apart + least_extra)
                found.pairs.push_back(
                    {a.place.function, b.place.function, predict(factors, model_.processors, gain), apart});
        }
    }
    put_largest_first(found.pairs, [](const SpeedupPair& pair) { return pair.together.gain; });
}

void WhatIfs::survey(uint32_t most_threads, Explanation& found) {
    rank_changes(found);
    const Factors unchanged(codes_.all().size(), 1);
    // The curve goes on until it is flat.
    for (uint32_t processors = 2 * model_.processors; most_threads > 1 && can_afford(replays_for_each);
         processors *= 2) {
        found.scaling.emplace_back(processors, predict(unchanged, processors));
        const double before = found.scaling.size() > 1 ? found.scaling.end()[-2].second.gain : 0;
        if (processors >= most_threads || found.scaling.back().second.gain < before + least_gain) break;
    }
    if (!found.scaling.empty()) found.scaling.emplace(found.scaling.begin(), model_.processors, Prediction());
    for (uint32_t processors = model_.processors / 2;
         processors != 0 && !found.scaling.empty() && can_afford(replays_for_each); processors /= 2)
        found.scaling.emplace(found.scaling.begin(), processors, predict(unchanged, processors));
    if (!can_afford(replays_for_each)) return;

    std::vector<double> path;
    gain_of({by_mix(unchanged), model_.processors}, &path);
    const auto shares = shares_of(path);
    const std::map<std::string, double> shares_before(shares.begin(), shares.end());
    for (Speedup& change : found.changes) {
        if (change.halved.gain >= least_gain && can_afford(2)) find_limit(change, shares_before);
    }
    find_pairs(found);
}

}  // namespace fulcrum::analysis::explain
