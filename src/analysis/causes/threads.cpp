// Serial code and imbalance among threads that were started on the same function.
#include "analysis/causes/detector.h"
#include "analysis/causes/shared_work.h"

namespace fulcrum::analysis {
namespace {

class ThreadDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        if (seen.traits.region != 0) teams_.insert(seen.thread.pid);
        Process& process = processes_[seen.thread.pid];
        const bool is_main = seen.thread.tid == seen.thread.pid;
        if (seen.is_ready() && !is_main) {
            process.ready[seen.thread.tid] += seen.sample.weight;
            stakes_.add(process.others_ready, seen.sample);
        }
        if (seen.traits.role == 0 || seen.is_ready()) return;
        const bool works = seen.sample.is_running() && !seen.spins;
        if (!is_main) {
            Group& group = process.groups[seen.traits.role];
            group.work.members.try_emplace(seen.thread.tid);
            auto& [first, last] = group.spans.try_emplace(seen.thread.tid, UINT64_MAX, 0).first->second;
            if (!works) return;
            first = std::min(first, saturating_sub(seen.sample.time, seen.sample.weight));
            last = std::max(last, seen.sample.time);
            group.work.add(seen.thread.tid, seen.traits.own, seen.sample.weight);
            stakes_.add(process.others, seen.sample);
        } else if (works) {
            charge(process.main, seen);
        }
    }

    void conclude(Profile& profile) override {
        if (!run_.has_all_threads) return;
        std::optional<Finding> serial;
        std::optional<Finding> uneven;
        const auto keep_larger = [](std::optional<Finding>& kept, std::optional<Finding> found) {
            if (found && (!kept || found->at_stake > kept->at_stake)) kept = std::move(found);
        };
        for (const auto& [pid, process] : processes_) {
            if (teams_.contains(pid)) continue;
            for (const auto& [role, group] : process.groups) {
                if (group.work.members.size() < 2) continue;
                keep_larger(serial, find_serial_code(process, group));
                keep_larger(uneven, find_imbalance(process, group));
            }
        }
        for (std::optional<Finding>* found : {&serial, &uneven}) {
            if (*found) (*found)->at_stake = std::min(*(*found)->at_stake, stakes_.spare());
            if (*found && matters(*(*found)->at_stake, profile.duration)) profile.causes.findings.push_back(**found);
        }
    }

private:
    struct Group {
        SharedWork work;
        std::map<uint32_t, std::pair<Nanos, Nanos>> spans;  // By tid: from its first work to its last.
    };
    struct Process {
        Cost main;
        Series others;
        Series others_ready;
        std::map<uint32_t, Nanos> ready;   // By tid.
        std::map<uint32_t, Group> groups;  // By role.
    };

    uint32_t function_at(uint32_t place) const { return symbols_.places[place].function; }

    // The main thread works alone, on other code than the workers', which at another time work side by side.
    std::optional<Finding> find_serial_code(const Process& process, const Group& group) const {
        std::set<uint32_t> shared;
        for (const auto& [tid, member] : group.work.members) {
            for (const auto& [place, time] : member.by_place) shared.insert(function_at(place));
        }
        std::map<uint32_t, Nanos> own = process.main.by_place;
        std::erase_if(own, [&](const auto& entry) { return shared.contains(function_at(entry.first)); });
        Nanos in_own = 0;
        for (const auto& [place, time] : own) in_own += time;
        const Nanos alone = std::min(in_own, stakes_.sum([&](uint64_t number, const Stakes::Slice& /*slice*/) {
            return value_at(process.main.running_by_slice, number) - value_at(process.others, number);
        }));
        const Nanos side_by_side = stakes_.sum([&](uint64_t number, const Stakes::Slice& slice) {
            return value_at(process.others, number) + value_at(process.others_ready, number) > 1.3 * slice.length
                       ? slice.length
                       : 0;
        });
        const auto width = std::min<Nanos>(group.work.members.size(), static_cast<Nanos>(stakes_.processors()));
        if (alone == 0 || side_by_side < alone / 10) return std::nullopt;
        const auto [place, time] = largest_in(own);
        return Finding{
            "serial",
            "Serial code",
            symbols_.code_at(place),
            alone - alone / width,
            fmt::format(
                "The main thread works alone for {}, though {} threads share other work, and this line has {} of that.",
                format_time(alone), group.work.members.size(), format_share(time, in_own)),
            "Make this code parallel too, or shorter: more threads will not speed it up."};
    }

    // They run the same code, begin together, and the busiest is never out of work.
    std::optional<Finding> find_imbalance(const Process& process, const Group& group) const {
        SharedWork work = group.work;
        work.keep_alike(symbols_);
        const size_t size = work.members.size();
        const SharedWork::Unevenness found = work.unevenness(size);
        if (found.excess == 0 || found.place == 0) return std::nullopt;
        const auto [first, last] = group.spans.at(found.busiest);
        const auto helps = [&, begin = first, end = last](const auto& entry) {
            return entry.first != found.busiest && group.spans.at(entry.first).first < begin + (end - begin) / 4 &&
                   function_at(largest_in(entry.second.by_place).first) == function_at(found.place);
        };
        const Nanos ready = process.ready.contains(found.busiest) ? process.ready.at(found.busiest) : 0;
        if (found.most + ready < (last - first) / 5 * 4 || std::ranges::none_of(work.members, helps))
            return std::nullopt;
        const auto width = std::min<Nanos>(size, static_cast<Nanos>(stakes_.processors()));
        return Finding{"imbalance",
                       "Imbalance between threads",
                       symbols_.code_at(found.place),
                       saturating_sub(found.most, found.mean * size / width),
                       fmt::format("Of {} threads that run this code, thread {} works for {} and the mean for {}.",
                                   size, found.busiest, format_time(found.most), format_time(found.mean)),
                       "Share the work out evenly, or cut it into smaller pieces that the threads take from a queue."};
    }

    std::map<uint32_t, Process> processes_;  // By pid.
    std::set<uint32_t> teams_;               // The pids that use OpenMP.
};

}  // namespace

std::unique_ptr<Detector> thread_detector(Diagnosing& run) { return std::make_unique<ThreadDetector>(run); }

}  // namespace fulcrum::analysis
