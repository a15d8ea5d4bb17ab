// Threads that do not get the processors that they could use, and threads that waste them.
#include "analysis/causes/detector.h"

namespace fulcrum::analysis {
namespace {

class ProcessorDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        if (seen.is_ready()) ready_by_thread_[seen.sample.thread] += seen.sample.weight;
        if (!seen.sample.is_running()) {
            off_ += seen.sample.weight;
            return;
        }
        charge(all_, seen);
        if (seen.spins || (seen.call == "futex" && seen.traits.service != Service::lock)) charge(waste_, seen);
        if (seen.spins && seen.traits.service == Service::none) charge(spins_, seen);
    }

    void end_recording(const Catalog& catalog) override {
        // The ranks on one host are in the same cgroup.
        Nanos& throttled = throttled_[{run_.recording->placed().job, catalog.start.host}];
        throttled = std::max(throttled, catalog.machine->throttled);
        quota_ = std::max(quota_, catalog.machine->quota);
        has_window_ = run_.recording->filter().has_window();
    }

    void conclude(Profile& profile) override {
        if (!run_.has_all_threads) return;
        std::vector<Finding>& findings = profile.causes.findings;
        if (find_throttling(findings)) return;
        if (!find_binding(findings) && !find_crowding(findings)) find_spinning(findings, profile.duration);
    }

private:
    Nanos all_ready() const {
        Nanos total = 0;
        for (const auto& [thread, time] : ready_by_thread_) total += time;
        return total;
    }

    std::string busy_threads() const {
        const Nanos least = largest_in(all_.running_by_thread).second / 10;
        const auto count =
            std::ranges::count_if(all_.running_by_thread, [&](const auto& one) { return one.second >= least; });
        return fmt::format("{} busy threads share {:.0f} processor{}", count, stakes_.processors(),
                           stakes_.processors() > 1 ? "s" : "");
    }

    // The cgroup may hold other programs, so ours must have used much of the quota itself.
    bool find_throttling(std::vector<Finding>& findings) const {
        Nanos throttled = 0;
        for (const auto& [host, time] : throttled_) throttled += time;
        throttled = std::min(throttled, off_);
        const Nanos span = stakes_.span();
        const double wanted = static_cast<double>(throttled + all_.running + 1);
        const auto stake =
            static_cast<Nanos>(static_cast<double>(throttled) * std::min(1.0, static_cast<double>(span) / wanted));
        if (has_window_ || all_.running < span / 200 * quota_ || !matters(stake, span)) return false;
        findings.push_back({"throttling",
                            "Throttling by a cgroup",
                            {},
                            stake,
                            fmt::format("The cgroup allows {:g} processors' worth of time, and stopped threads for {} "
                                        "in all when that was used up.",
                                        quota_ / 100.0, format_time(throttled)),
                            "Raise the CPU limit of the container or the service (cpu.max)."});
        return true;
    }

    bool find_binding(std::vector<Finding>& findings) const {
        const Nanos stake = stakes_.sum([](uint64_t /*number*/, const Stakes::Slice& slice) {
            if (!slice.is_crowded() || slice.possible <= slice.processors || slice.running <= 0) return 0.0;
            const double could_run = std::min((slice.running + slice.ready) / slice.length, slice.possible);
            return slice.length * (1 - slice.useful / slice.running * slice.processors / could_run);
        });
        if (!matters(stake)) return false;
        findings.push_back(
            {"binding",
             "Threads bound to too few processors",
             {},
             stake,
             fmt::format("{}, of the {:.0f} that they could have, and waited {} for their turns.", busy_threads(),
                         stakes_.possible_processors(), format_time(all_ready())),
             "Let them use more: see taskset, sched_setaffinity, OMP_PLACES, or mpirun's --bind-to and --map-by."});
        return true;
    }

    // More threads than processors cost next to nothing, unless they spin or keep waking each other.
    bool find_crowding(std::vector<Finding>& findings) const {
        const Nanos stake = stakes_.sum([&](uint64_t number, const Stakes::Slice& slice) {
            return slice.is_crowded()
                       ? slice.length * value_at(waste_.running_by_slice, number) / std::max(slice.running, 1.0)
                       : 0;
        });
        if (!matters(waste_, stake)) return false;
        findings.push_back(
            {"oversubscription", "More threads than processors", symbols_.code_at(waste_.main_place()), stake,
             fmt::format("{} and waited {} for their turns, while {} of the processor time went to spinning and to "
                         "waking each other.",
                         busy_threads(), format_time(all_ready()), share_of_processors(waste_.running)),
             fmt::format("Run no more threads or ranks than the {:.0f} processors, or have them block while they wait.",
                         stakes_.processors())});
        return true;
    }

    void find_spinning(std::vector<Finding>& findings, Nanos duration) const {
        // Less the spinner's waits for a processor, or other load would hide it.
        const auto ready = ready_by_thread_.find(largest_in(spins_.running_by_thread).first);
        if (ready != ready_by_thread_.end()) duration = saturating_sub(duration, ready->second);
        if (spins_.running < all_.running / 5 || !is_much(spins_.running, duration)) return;
        findings.push_back({"spinning", "Spinning", symbols_.code_at(spins_.main_place()), std::nullopt,
                            fmt::format("{} of the processor time, {}, goes to a loop that only waits, though no other "
                                        "thread of the run wanted that processor.",
                                        share_of_processors(spins_.running), format_time(spins_.running)),
                            "To free the processor, block on a condition variable or with std::atomic::wait; to "
                            "shorten the run, speed up what it waits for."});
    }

    Cost all_;
    Cost waste_;
    Cost spins_;  // In the program's own loops.
    std::map<uint32_t, Nanos> ready_by_thread_;
    Nanos off_ = 0;
    std::map<std::pair<size_t, std::string>, Nanos> throttled_;  // By job and host.
    uint32_t quota_ = 0;
    bool has_window_ = false;
};

}  // namespace

std::unique_ptr<Detector> processor_detector(Diagnosing& run) { return std::make_unique<ProcessorDetector>(run); }

}  // namespace fulcrum::analysis
