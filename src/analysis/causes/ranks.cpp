// The efficiency of an MPI job, and the code that makes its ranks wait for each other.
#include "analysis/causes/detector.h"
#include "analysis/causes/shared_work.h"

namespace fulcrum::analysis {
namespace {

class RankDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        if (!seen.thread.rank || seen.thread.tid != seen.thread.pid) return;
        // A rank that yields while it waits spends that time in the run queue, if the processor has other work.
        if (seen.is_ready() && seen.traits.service != Service::mpi) return;
        Rank& rank = ranks_[*seen.thread.rank];
        // A brief wait may be written much later, so only running samples tell when these two calls were.
        if (seen.traits.starts_mpi && seen.sample.is_running()) {
            rank = {seen.sample.time};
            work_.members.erase(*seen.thread.rank);
        }
        if (seen.traits.ends_mpi && seen.sample.is_running()) rank.ended = std::min(rank.ended, seen.sample.time);
        if (seen.traits.starts_mpi || seen.traits.ends_mpi || seen.sample.time <= rank.started ||
            seen.sample.time >= rank.ended)
            return;
        if (seen.traits.service == Service::mpi) {
            rank.in_mpi += seen.sample.weight;
            waits_[seen.traits.own] += seen.sample.weight;
        } else if (seen.sample.origin.has_callers) {
            work_.add(*seen.thread.rank, seen.traits.own, seen.sample.weight);
        }
    }

    void conclude(Profile& profile) override {
        if (!profile.job || waits_.empty()) return;
        std::vector<Efficiency::Rank> times;
        Nanos in_mpi = 0;
        for (const auto& [number, rank] : ranks_) {
            times.push_back({work_.members[number].time, rank.in_mpi});
            in_mpi += rank.in_mpi;
        }
        profile.job->efficiency = Efficiency::of(times);
        work_.keep_alike(symbols_);
        const SharedWork::Unevenness found = work_.unevenness(0);
        const Nanos stake = std::min(found.excess, in_mpi / ranks_.size());
        if (!run_.has_all_threads || stakes_.was_crowded() || !matters(stake)) return;
        profile.causes.findings.push_back(
            {"imbalance", "Imbalance between ranks", symbols_.code_at(found.place), stake,
             fmt::format("Rank {} works for {} and the mean of {} ranks for {}, with the largest difference at this "
                         "line, and the others wait for it, most of all in {}.",
                         found.busiest, format_time(found.most), work_.members.size(), format_time(found.mean),
                         name_of_place(largest_in(waits_).first)),
             "Divide the work more evenly between the ranks."});
    }

private:
    struct Rank {
        Nanos started = 0;
        Nanos ended = UINT64_MAX;
        Nanos in_mpi = 0;
    };

    std::map<uint32_t, Rank> ranks_;
    SharedWork work_;
    std::map<uint32_t, Nanos> waits_;  // By place.
};

}  // namespace

std::unique_ptr<Detector> rank_detector(Diagnosing& run) { return std::make_unique<RankDetector>(run); }

}  // namespace fulcrum::analysis
