#include "collect/causal/causal_mode.h"

#include <fmt/format.h>

#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

constexpr Nanos shortest_phase = 24 * millisecond;
constexpr Nanos usual_phase = 100 * millisecond;
constexpr Nanos longest_phase = second;
constexpr Nanos fewest_visits_per_phase = 4;
constexpr Nanos ledger_lease = second;
constexpr unsigned runs_per_baseline = 3;

}  // namespace

CausalMode::CausalMode(const CausalOptions& options)
    : scope_(options),
      planner_(options.speedups, !scope_.selection().empty()),
      options_(options),
      random_(std::random_device()()) {}

Symbolizer::Listener CausalMode::listener() {
    return [this](auto&&... arguments) { scope_.add_function_at(arguments...); };
}

void CausalMode::begin_run(wire::Causal& shared, Nanos now) {
    shared_ = &shared;
    run_start_ = now;
    progress_.begin_run(shared.progress);
    scope_.publish(shared.scope, true);
    shared.ledger.extend(now + ledger_lease);
    if (options_.runs > 1 && !progress_.any_in_any_run()) plan_whole_run();
}

void CausalMode::saw_target(uint32_t target, Nanos time, Nanos weight) {
    if (!recorder_->in_window(time)) return;
    if (!seen_.contains(target)) {
        const auto found = scope_.target(target);
        if (!found) return;
        recorder_->writer().write(found->record);
        seen_[target].candidate = scope_.selection().empty() || !found->selected_by.empty();
        selections_seen_.insert(found->selected_by.begin(), found->selected_by.end());
    }
    Seen& seen = seen_[target];
    seen.time += weight;
    if (seen.candidate) planner_.saw(target, time, weight);
}

Nanos CausalMode::step(Nanos now) {
    shared_->ledger.extend(now + ledger_lease);
    scope_.publish(shared_->scope, false);
    progress_.update(now);
    if (now > totals_written_at_ + second) {
        write_totals();
        totals_written_at_ = now;
    }
    if (whole_run_ && progress_.first_visit() != 0) {
        whole_run_.reset();
        shared_->ledger.select({});
    }
    for (;;) {
        if (!pair_ && !whole_run_ && now >= run_start_) begin_pair(now);
        if (!phase_) return UINT64_MAX;
        if (const auto next = phase_->step(now)) return *next;
        end_phase(now);
    }
}

// Phases start short, so that a short run gets an answer, and lengthen, so that a long one gets a good answer.
Nanos CausalMode::phase_length(Nanos now) const {
    const Nanos so_far = time_in_earlier_runs_ + saturating_sub(now, std::max(progress_.first_visit(), run_start_));
    const Nanos sharing = std::clamp<Nanos>(planner_.candidates_worth_trying(), 1, 4);
    const Nanos interval = progress_.slowest_interval(now);
    // Beyond a few dozen visits, more pairs are worth more than longer ones, unless a queue is slow to settle.
    const Nanos enough = std::max({usual_phase, (sharing == 1 ? 48 : 20) * interval, so_far / 100});
    const Nanos length = std::clamp(so_far / (3 + 2 * sharing), shortest_phase, std::min(enough, longest_phase));
    return std::max(length, fewest_visits_per_phase * interval);
}

void CausalMode::begin_pair(Nanos now) {
    if (progress_.active(now).empty()) return;
    const Nanos length = phase_length(now);
    const auto experiment = planner_.choose(saturating_sub(now, std::max(2 * length, 200 * millisecond)));
    if (!experiment) return;
    planner_.tried(*experiment);
    ++group_;
    pair_ = {*experiment, random_() % 2 == 0, length, std::nullopt};
    begin_phase(now);
}

void CausalMode::begin_phase(Nanos now) {
    const bool baseline = pair_->baseline_first != pair_->first_pace.has_value();
    shared_->ledger.select({pair_->experiment.target, baseline ? 0 : pair_->experiment.percent});
    phase_.emplace(shared_->progress, progress_.active(now), now, pair_->length, 4 * pair_->length);
}

void CausalMode::end_phase(Nanos now) {
    const bool baseline = pair_->baseline_first != pair_->first_pace.has_value();
    const wire::Experiment experiment = baseline ? wire::Experiment{} : pair_->experiment;
    recording::Phase record = {{}, group_, experiment.target, experiment.percent, {}};
    // The planner goes by the first point that the phase measured.
    double pace = 0;
    for (size_t index = 0; index < phase_->marks().size(); ++index) {
        std::vector<recording::Mark> marks = phase_->marks()[index];
        if (marks.size() < 2 || progress_.id_of(index) == 0) continue;
        for (recording::Mark& mark : marks) mark.time = saturating_sub(mark.time, recorder_->origin());
        if (pace == 0) pace = recording::pace_between(marks.front(), marks.back());
        record.points.push_back({progress_.id_of(index), std::move(marks)});
    }
    if (!record.points.empty()) recorder_->writer().write(record);
    phase_.reset();
    shared_->ledger.select({});
    if (!pair_->first_pace) {
        pair_->first_pace = pace;
        return begin_phase(now);
    }
    const double base = baseline ? pace : *pair_->first_pace;
    const double faster = baseline ? *pair_->first_pace : pace;
    if (base > 0) {
        planner_.measured(pair_->experiment, 100 * (1 - faster / base));
        ++experiments_;
    }
    pair_.reset();
}

// Whole runs are dear, so a few experiments share each baseline.
void CausalMode::plan_whole_run() {
    const size_t sharing = std::clamp<size_t>(planner_.candidates_worth_trying(), 1, runs_per_baseline);
    whole_run_ = baseline_run_time_ > 0 && runs_since_baseline_ < sharing ? planner_.choose(0) : std::nullopt;
    if (whole_run_) {
        planner_.tried(*whole_run_);
        ++runs_since_baseline_;
    } else {
        whole_run_ = wire::Experiment{};
        runs_since_baseline_ = 0;
        baseline_run_time_ = 0;
        ++group_;
    }
    shared_->ledger.select(*whole_run_);
}

void CausalMode::end_whole_run(Nanos now) {
    const wire::Experiment experiment = whole_run_.value_or(wire::Experiment{});
    const std::vector<recording::Mark> marks = {{0, run_start_ - recorder_->origin(), 0},
                                                {1, now - recorder_->origin(), shared_->ledger.global()}};
    recorder_->writer().write(recording::ProgressPoint{
        {}, ProgressWatch::whole_run_id, "whole run", recording::PointKind::end_to_end, ++whole_runs_});
    recorder_->writer().write(
        recording::Phase{{}, group_, experiment.target, experiment.percent, {{ProgressWatch::whole_run_id, marks}}});
    const double time = recording::pace_between(marks.front(), marks.back());
    if (experiment.target == 0) {
        baseline_run_time_ = time;
    } else {
        planner_.measured(experiment, 100 * (1 - time / baseline_run_time_));
        ++experiments_;
    }
}

void CausalMode::end_run(Nanos now, bool whole) {
    progress_.update(now);
    // The second phase of a pair is worth keeping even in part.
    if (pair_ && phase_ && pair_->first_pace) {
        phase_->cut_short();
        end_phase(now);
    }
    if (whole_run_ && whole && progress_.first_visit() == 0) end_whole_run(now);
    if (whole_run_ && !whole) cut_by_window_ = true;
    if (progress_.first_visit() != 0) time_in_earlier_runs_ += now - progress_.first_visit();
    if (shared_->progress.overflowed) {
        recorder_->warn("progress points",
                        fmt::format("The program has more than {} progress points, and the later ones were ignored.",
                                    wire::ProgressTable::capacity));
    }
    write_totals();
    phase_.reset();
    pair_.reset();
    whole_run_.reset();
    shared_->ledger.extend(0);
    shared_ = nullptr;
}

void CausalMode::write_totals() {
    progress_.write_totals(recorder_->writer());
    for (auto& [target, seen] : seen_) {
        if (std::exchange(seen.time_written, seen.time) != seen.time)
            recorder_->writer().write(recording::TargetTime{{}, target, seen.time});
    }
}

std::string CausalMode::status() const {
    if (experiments_ == 0 && !progress_.any_in_any_run() && !whole_run_) return ", no progress point yet";
    return fmt::format(", {} experiments", experiments_);
}

void CausalMode::finish() {
    const auto warn = [&](const std::string& text, bool explains_no_result = false) {
        recorder_->writer().write(recording::Warning{{}, text, explains_no_result});
    };
    const std::vector<std::string>& selected = scope_.selection().names();
    for (size_t i = 0; i < selected.size(); ++i) {
        if (selections_seen_.contains(i)) continue;
        warn(fmt::format("No sample counted for {}, so it was not tried. Check the spelling against the report's "
                         "functions and lines; "
                         "time in the program's own functions that it calls counts for them, not for it.",
                         selected[i]),
             selections_seen_.empty() && progress_.any_in_any_run());
    }
    std::map<std::string, Nanos> time_without_lines;
    for (const auto& [id, seen] : seen_)
        time_without_lines[scope_.target(id).value_or(Scope::Target{}).module_without_lines] += seen.time;
    for (const auto& [module, time] : time_without_lines) {
        if (module.empty() || time < recorder_->processor_time() / 10) continue;
        warn(
            fmt::format("There is no debug info in {}, so it has no lines to name, and experiments there are by "
                        "function. Build it with -g.",
                        module));
    }
    if (scope_.overflowed())
        warn(
            "The sampled code has more lines than an experiment can tell apart, and some were left out. Use --by "
            "function.");
    if (cut_by_window_)
        warn(
            "A run that was interrupted, or that --delay or --duration cut, cannot be compared with whole runs and was "
            "left out.",
            true);
    if (progress_.any_ends_latency())
        warn("Each COZ_END was counted as a throughput point. Latency from COZ_BEGIN is not measured.");
    if (experiments_ == 0) return;
    if (const auto quota = processor_quota()) {
        warn(
            fmt::format("The cgroup allows only {:.1f} processors' worth of time. Pauses spin and use that up, so "
                        "gains may be understated.",
                        *quota));
    }
    if (has_sibling_hyperthreads()) {
        warn(
            "Pauses spin, which slows a thread on the other hyperthread of the same core. To rule that out, give the "
            "program one "
            "hyperthread of each core with taskset.");
    }
}

}  // namespace fulcrum::collect
