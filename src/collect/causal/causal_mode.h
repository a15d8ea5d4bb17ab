// Steers a causal recording through its runs: keeps the shared memory up to date, and has the experiments made.
#pragma once

#include <poll.h>

#include "collect/causal/job/job_hosts.h"
#include "collect/causal/pairs.h"
#include "collect/causal/probes.h"
#include "collect/causal/whole_runs.h"
#include "collect/machine.h"

namespace fulcrum::collect {

class CausalMode {
public:
    // Throws Failure for malformed options.
    explicit CausalMode(const CausalOptions& options);

    Symbolizer::Listener listener();
    // `ranks` is null unless a launcher started fulcrum.
    void attach(Recorder& recorder, const HostRanks* ranks);

    void begin_run(wire::Session& session, Nanos now);
    // For a run whose processes take a while to join.
    void put_off_start(Nanos start) { run_start_ = start; }
    void count(const wire::Counted& counted, std::span<const uint32_t> targets);
    void count(const wire::Sighted& sighted, std::span<const uint32_t> targets);
    // The module's patch plan, which may be empty. It stays in place for good.
    std::span<const uint8_t> plan_for(const Module& module, bool is_program);
    void meet(const PythonFunction& function);
    void meet_kernel(const std::string& symbol);
    // From 1, or 0 if the options do not name it.
    uint32_t zone_of_region(const std::string& name) const { return probes_.zone_of_region(name); }
    void add_to_poll(std::vector<pollfd>& watched) const;
    // Returns when it next needs to be called.
    Nanos step(Nanos now);
    // `whole`: the recording covered the run from its start to its natural end.
    void end_run(Nanos now, bool whole);
    std::string status() const;
    // Whether nothing more need be recorded.
    bool is_done() const { return is_done_; }

    // Says what stood in the way of an answer.
    void finish();

private:
    Nanos experiment(Nanos now);
    void judge_confidence(Nanos now);
    void write_totals();

    CausalOptions options_;
    Scope scope_;
    TargetTimes times_;
    ClassShares shares_;
    Planner planner_;
    Probes probes_;
    ProgressWatch progress_;
    WholeRuns whole_runs_;
    Recorder* recorder_ = nullptr;
    std::optional<JobHosts> hosts_;
    std::minstd_rand random_;
    uint32_t last_group_ = 0;
    Nanos progress_in_earlier_runs_ = 0;
    Nanos time_in_earlier_runs_ = 0;
    size_t pairs_judged_ = 0;
    bool is_done_ = false;
    bool cut_by_window_ = false;

    // Of the machine while the runs lasted, and how much of that was the pauses.
    ProcessorUse use_;
    Nanos time_spun_ = 0;

    wire::Causal* shared_ = nullptr;
    Nanos run_start_ = 0;
    Nanos totals_written_at_ = 0;
    std::optional<ProcessorUse> use_at_start_;
    std::optional<Pairs> pairs_;
    std::optional<wire::Experiment> whole_run_;
    double whole_run_error_ = 0;
};

}  // namespace fulcrum::collect
