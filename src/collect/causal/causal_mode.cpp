#include "collect/causal/causal_mode.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "collect/causal/caveats.h"

namespace fulcrum::collect {
namespace {

void note_inherited_streams(wire::Peers& peers) {
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
        struct stat status = {};
        if (fstat(stream, &status) == 0) peers.inherited_inodes[stream] = status.st_ino;
    }
}

}  // namespace

CausalMode::CausalMode(const CausalOptions& options)
    : options_(options),
      scope_(options),
      times_(scope_),
      planner_(times_, options.speedups, !scope_.selection().empty()),
      probes_(options, scope_.selection()),
      whole_runs_(planner_),
      random_(read_clock()) {}

Symbolizer::Listener CausalMode::listener() {
    return [this](auto&&... arguments) { scope_.add_function_at(arguments...); };
}

void CausalMode::attach(Recorder& recorder, const HostRanks* ranks) {
    recorder_ = &recorder;
    recorder.symbolizer().postpone_lines();
    if (ranks != nullptr) hosts_.emplace(JobParts{*ranks, recorder, scope_, times_, shares_});
}

void CausalMode::meet(const PythonFunction& function) {
    recorder_->symbolizer().run([this, &function, &module = recorder_->modules().python()](CatalogWriter& catalog) {
        scope_.add_python(module, function, catalog);
    });
}

void CausalMode::meet_kernel(const std::string& symbol) {
    recorder_->symbolizer().run([this, symbol](CatalogWriter& /*catalog*/) { scope_.add_kernel(symbol); });
}

void CausalMode::add_to_poll(std::vector<pollfd>& watched) const {
    if (hosts_) hosts_->add_to_poll(watched);
}

void CausalMode::begin_run(wire::Session& session, Nanos now) {
    shared_ = &session.causal;
    run_start_ = now;
    note_inherited_streams(shared_->peers);
    if (hosts_) shared_->job.state = wire::JobLink::undecided;
    probes_.begin_run(session);
    progress_.begin_run(*shared_);
    progress_.update(now);
    scope_.publish(shared_->scope, true);
    shared_->ledger.renew(read_clock());
    const auto write = [this](const recording::Phase& phase) { recorder_->writer().write(phase); };
    pairs_.emplace(Pairs::Parts{*shared_, static_cast<unsigned>(get_nprocs_conf()), progress_, times_, shares_,
                                planner_, last_group_, recorder_->origin(), write},
                   random_());
    if (!options_.whole_runs && (options_.runs == 1 || progress_.any_in_any_run())) return;
    whole_run_ = whole_runs_.plan();
    whole_run_error_ = shares_.publish(whole_run_->target, shared_->shares);
    shared_->ledger.select(*whole_run_, now);
}

void CausalMode::count(const wire::Counted& counted, std::span<const uint32_t> targets) {
    if (recorder_->in_window(counted.time)) times_.count(counted, targets);
}

void CausalMode::count(const wire::Sighted& sighted, std::span<const uint32_t> targets) {
    shares_.add(sighted.time, sighted.sighting, targets);
}

std::span<const uint8_t> CausalMode::plan_for(const Module& module, bool is_program) {
    const Nanos began = read_clock();
    const std::span<const uint8_t> plan = probes_.plan_for(module, is_program, *recorder_);
    // A whole run is timed from its start, and only the first one waits for a plan.
    if (whole_run_) run_start_ += read_clock() - began;
    return plan;
}

Nanos CausalMode::step(Nanos now) {
    if (hosts_) hosts_->step(*shared_, now);
    const Nanos next = experiment(now);
    if (hosts_) hosts_->share_experiment(*shared_);
    return next;
}

Nanos CausalMode::experiment(Nanos now) {
    shared_->ledger.renew(now);
    times_.write_new_targets(recorder_->writer());
    scope_.publish(shared_->scope, false);
    progress_.update(now);
    probes_.step(now, times_, progress_.any_in_any_run(), now >= run_start_);
    if (!hosts_) probes_.adopt_point(now, times_, *recorder_);
    if (now > totals_written_at_ + second) {
        write_totals();
        totals_written_at_ = now;
        if (whole_run_) shares_.publish(whole_run_->target, shared_->shares);
    }
    if (whole_run_ && !options_.whole_runs && progress_.first_visit() != 0) {
        whole_run_.reset();
        shared_->ledger.select({}, now);
    }
    if (now < run_start_) return run_start_;
    if (!use_at_start_) {
        use_at_start_ = processor_use();
        if (options_.on_start) options_.on_start();
    }
    if (whole_run_ || !pairs_ || (hosts_ && hosts_->follows())) return UINT64_MAX;
    planner_.set_elapsed(time_in_earlier_runs_ + now - run_start_);
    const Nanos next = pairs_->step(
        now, progress_in_earlier_runs_ + saturating_sub(now, std::max(progress_.first_visit(), run_start_)));
    judge_confidence(now);
    // At random, so that a look cannot fall in step with the requests.
    return progress_.must_watch() ? std::min(next, now + 200 * microsecond + random_() % millisecond) : next;
}

void CausalMode::judge_confidence(Nanos now) {
    const Nanos elapsed = time_in_earlier_runs_ + saturating_sub(now, run_start_);
    // A program's first moments say little of the rest.
    if (!options_.until_confident || is_done_ || elapsed < second ||
        std::exchange(pairs_judged_, planner_.pairs()) == planner_.pairs())
        return;
    is_done_ = planner_.is_settled();
    if (!is_done_) return;
    recorder_->warn("confidence", fmt::format("The top of the ranking was settled after {:.1f} s, so the recording "
                                              "stopped there. It says nothing of what the program did later.",
                                              to_seconds(elapsed)));
}

void CausalMode::end_run(Nanos now, bool whole) {
    progress_.update(now);
    times_.write_new_targets(recorder_->writer());
    const wire::Ledger::Use used = shared_->ledger.use(get_nprocs_conf());
    if (pairs_) pairs_->cut_short(now);
    if (whole_run_ && whole && (options_.whole_runs || progress_.first_visit() == 0)) {
        const Nanos origin = recorder_->origin();
        planner_.set_elapsed(time_in_earlier_runs_ + now - run_start_);
        const std::vector<recording::Mark> marks = {{0, run_start_ - origin, 0},
                                                    {1, now - origin, shared_->ledger.global(now)}};
        whole_runs_.finish({.target = whole_run_->target,
                            .percent = whole_run_->percent,
                            .points = {{recording::whole_run_id, marks}},
                            .timed_by_probes = times_.is_inside_zones(whole_run_->target),
                            .credit_error = recording::thousandths(whole_run_error_),
                            .displaced = used.displaced_since({})},
                           last_group_, recorder_->writer());
        judge_confidence(now);
    }
    if (whole_run_ && !whole) cut_by_window_ = true;
    if (progress_.first_visit() != 0) progress_in_earlier_runs_ += saturating_sub(now, progress_.first_visit());
    time_in_earlier_runs_ += saturating_sub(now, run_start_);
    if (const auto before = std::exchange(use_at_start_, std::nullopt)) {
        const ProcessorUse after = processor_use();
        use_.busy += saturating_sub(after.busy, before->busy);
        use_.idle += saturating_sub(after.idle, before->idle);
        use_.stolen += saturating_sub(after.stolen, before->stolen);
        time_spun_ += used.spun;
    }
    if (shared_->progress.overflowed) {
        recorder_->warn("progress points",
                        fmt::format("The program has more than {} progress points, and the later ones were ignored.",
                                    wire::ProgressTable::capacity));
    }
    write_totals();
    pairs_.reset();
    whole_run_.reset();
    shared_->ledger.select({}, now);
    shared_->ledger.stop();
    if (hosts_) hosts_->end_run(*shared_, saturating_sub(now, run_start_), progress_.any_in_any_run());
    shared_ = nullptr;
}

void CausalMode::write_totals() {
    if (!options_.whole_runs) progress_.write_totals(recorder_->writer());
    times_.write_totals(recorder_->writer());
}

std::string CausalMode::status() const {
    if (planner_.pairs() == 0 && progress_.first_visit() == 0 && !whole_run_) return ", no progress yet";
    const auto best = planner_.best();
    if (!best) return fmt::format(", {} experiments", planner_.pairs());
    constexpr size_t longest_label = 24;
    const std::string& label = times_.all().at(best->target).target.label;
    return fmt::format(", best {}: {:.0f}% +-{:.0f}{}", label.substr(saturating_sub(label.size(), longest_label)),
                       best->point.gain, best->point.margin(), best->measure.is_latency ? " latency" : "");
}

void CausalMode::finish() {
    if (hosts_ && hosts_->follows()) return;
    probes_.finish(*recorder_);
    warn_of_scope(*recorder_, scope_, times_, progress_.any_in_any_run());
    if (cut_by_window_) {
        recorder_->warn("runs",
                        "A run that was interrupted, or that --delay or --duration cut, cannot be compared with whole "
                        "runs and was left out.",
                        true);
    }
    if (planner_.pairs() == 0) return;
    if (options_.until_confident && !is_done_)
        recorder_->warn(
            "confidence",
            "The program ended before the top of the ranking was settled. Give it more work, or raise --runs.");
    warn_of_machine(*recorder_, use_, time_spun_, time_in_earlier_runs_);
}

}  // namespace fulcrum::collect
