// How OpenMP's threads spend their time, and the serial code and the imbalance that keep them idle.
#include "analysis/causes/detector.h"
#include "analysis/causes/shared_work.h"

namespace fulcrum::analysis {
namespace {

class OpenMpDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        if (seen.traits.service == Service::mpi) return;
        const Nanos time = seen.sample.weight;
        Team& team = teams_[seen.thread.pid];
        if (!seen.traits.is_in_team) {
            if (seen.thread.tid != seen.thread.pid) return;
            team.times.serial += seen.is_ready() ? 0 : time;
            // It is set against the elapsed time, so the thread's waits for a processor count too.
            if (seen.traits.own == 0 || !(seen.sample.is_running() || seen.is_ready())) return;
            team.serial_work += time;
            team.serial_by_place[seen.traits.own] += time;
            return;
        }
        if (seen.is_ready()) return;
        team.threads.insert(seen.thread.tid);
        if (seen.traits.service == Service::openmp) {
            (seen.sample.is_running() ? team.times.spinning : team.times.waiting) += time;
        } else if (seen.traits.service == Service::lock) {
            team.times.waiting += time;
        } else {
            team.times.working += time;
            team.regions[seen.traits.region].add(seen.thread.tid, seen.traits.own, time);
        }
    }

    void conclude(Profile& profile) override {
        // A program that only has the runtime loaded has no team.
        std::erase_if(teams_, [](const auto& entry) { return entry.second.times.working == 0; });
        if (teams_.empty()) return;
        TeamTimes& all = profile.causes.openmp.emplace();
        for (const auto& [pid, team] : teams_) {
            all = {all.serial + team.times.serial, all.working + team.times.working, all.spinning + team.times.spinning,
                   all.waiting + team.times.waiting};
        }
        const auto& [pid, team] =
            *std::ranges::max_element(teams_, {}, [](const auto& one) { return one.second.times.working; });
        if (!run_.has_all_threads || stakes_.was_crowded() || team.threads.size() < 2 || !team.threads.contains(pid))
            return;
        find_serial_code(team, profile);
        find_imbalance(team, profile);
    }

private:
    struct Team {
        TeamTimes times;
        Nanos serial_work = 0;
        std::set<uint32_t> threads;
        std::map<uint32_t, Nanos> serial_by_place;
        std::map<uint32_t, SharedWork> regions;
    };

    void find_serial_code(const Team& team, Profile& profile) const {
        const Nanos stake = team.serial_work - team.serial_work / team.threads.size();
        const auto [place, time] = largest_in(team.serial_by_place);
        if (!matters(stake, profile.duration) || place == 0) return;
        profile.causes.findings.push_back(
            {"serial", "Serial code", symbols_.code_at(place), stake,
             fmt::format("For {} of the run, one thread works outside any parallel region while {} stand{} idle, and "
                         "this line has {} of that.",
                         format_share(team.serial_work, profile.duration), team.threads.size() - 1,
                         team.threads.size() == 2 ? "s" : "", format_share(time, team.serial_work)),
             "Make this code parallel too, or shorter: more threads will not speed it up."});
    }

    void find_imbalance(const Team& team, Profile& profile) const {
        Nanos stake = 0;
        SharedWork::Unevenness worst;
        for (const auto& [function, region] : team.regions) {
            const SharedWork::Unevenness found = region.unevenness(team.threads.size());
            stake += found.excess;
            if (found.excess > worst.excess) worst = found;
        }
        // With nowait or with tasks, a thread may make up for one region in the next.
        stake = std::min(stake, (team.times.spinning + team.times.waiting) / team.threads.size());
        if (!matters(stake, profile.duration)) return;
        profile.causes.findings.push_back(
            {"imbalance", "Imbalance between OpenMP's threads", symbols_.code_at(worst.place), stake,
             fmt::format("In this region, thread {} works for {} and the mean of {} threads for {}, so the others wait "
                         "at its end.",
                         worst.busiest, format_time(worst.most), team.threads.size(), format_time(worst.mean)),
             "Share the work out evenly, as with schedule(dynamic) or smaller chunks."});
    }

    std::map<uint32_t, Team> teams_;  // By pid.
};

}  // namespace

std::unique_ptr<Detector> openmp_detector(Diagnosing& run) { return std::make_unique<OpenMpDetector>(run); }

}  // namespace fulcrum::analysis
