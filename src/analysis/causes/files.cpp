// Many tiny reads and writes, and fsync in a loop.
#include "analysis/causes/detector.h"

namespace fulcrum::analysis {
namespace {

class FileDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        constexpr uint64_t tiny = 512;
        if (seen.call.empty() || seen.is_ready()) return;
        if (is_one_of(seen.call, {"fsync", "fdatasync"})) {
            add(syncs_, seen);
            rounds_ += seen.sample.is_running() ? 0 : seen.clues.amount;
        } else if (seen.sample.is_running() && seen.clues.amount > 1 && seen.clues.amount <= tiny + 1 &&
                   is_one_of(seen.call, {"read", "write", "pread64", "pwrite64", "readv", "writev", "recvfrom",
                                         "sendto", "recvmsg", "sendmsg", "recv", "send"})) {
            Calls& calls = transfers_[{std::string(seen.call), seen.traits.own}];
            add(calls, seen);
            calls.by_size[seen.clues.amount - 1] += seen.sample.weight;
        }
    }

    void conclude(Profile& profile) override {
        find_small_transfers(profile.causes.findings);
        constexpr uint64_t fewest_rounds = 8;
        const Nanos stake = stakes_.of_stalls(syncs_.cost);
        if (rounds_ < fewest_rounds || !matters(stake, profile.duration)) return;
        profile.causes.findings.push_back(
            {"fsync", "fsync in a loop", symbols_.code_at(syncs_.cost.main_place()), stake,
             fmt::format("Threads spend {} flushing {} to the disk, again after each of many writes.",
                         format_time(syncs_.cost.running + syncs_.cost.blocked), target_of(syncs_)),
             "Flush once for a batch of writes, such as one transaction for many rows, if that is safe enough."});
    }

private:
    struct Calls {
        Cost cost;
        std::map<std::string, Nanos> by_target;
        std::map<uint64_t, Nanos> by_size;
    };

    void add(Calls& calls, const Seen& seen) {
        charge(calls.cost, seen);
        const std::string& name = catalog().names[seen.clues.target].text;
        if (!name.empty()) calls.by_target[name] += seen.sample.weight;
    }

    static std::string target_of(const Calls& calls) {
        const auto [name, time] = largest_in(calls.by_target);
        if (name.empty()) return "a file";
        return calls.by_target.size() == 1 ? name : fmt::format("{} and {} more", name, calls.by_target.size() - 1);
    }

    void find_small_transfers(std::vector<Finding>& findings) const {
        if (transfers_.empty()) return;
        const auto& [key, worst] =
            *std::ranges::max_element(transfers_, {}, [](const auto& one) { return one.second.cost.running; });
        Cost all;
        for (const auto& entry : transfers_) all.add(entry.second.cost);
        const Nanos stake = stakes_.of_running(all);
        if (!matters(all, stake)) return;
        uint64_t usual = 0;
        Nanos below = 0;
        for (auto size = worst.by_size.begin(); below <= worst.cost.running / 2 && size != worst.by_size.end(); ++size)
            std::tie(usual, below) = std::pair(size->first, below + size->second);
        findings.push_back({"small_io", "Many tiny system calls", symbols_.code_at(key.second), stake,
                            fmt::format("Reads and writes of a few bytes take {} of the processor time, and {} is this "
                                        "{} of {} at a time, on {}.",
                                        share_of_processors(all.running), share_of_processors(worst.cost.running),
                                        key.first, format_bytes(usual), target_of(worst)),
                            "Move more in each call: buffer the data, flush less often, or send requests in batches."});
    }

    std::map<std::pair<std::string, uint32_t>, Calls> transfers_;  // By call and place.
    Calls syncs_;
    uint64_t rounds_ = 0;
};

}  // namespace

std::unique_ptr<Detector> file_detector(Diagnosing& run) { return std::make_unique<FileDetector>(run); }

}  // namespace fulcrum::analysis
