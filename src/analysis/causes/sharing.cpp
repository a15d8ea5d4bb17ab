// Cache lines that move between processors: false sharing, and contended atomics.
#include "analysis/causes/detector.h"

namespace fulcrum::analysis {
namespace {

class SharingDetector final : public Detector {
public:
    using Detector::Detector;

    void begin_recording(const Catalog& catalog) override {
        line_bytes_ = std::max(catalog.machine->cache_line_bytes, 1U);
    }

    void take(const Seen& seen) override {
        constexpr Nanos together = 20 * millisecond;
        const recording::Clues& clues = seen.clues;
        if (!seen.sample.is_running() || clues.entry != recording::KernelEntry::none || clues.address == 0 ||
            seen.spins || seen.traits.service != Service::none)
            return;
        const LineKey key(seen.thread.pid, clues.address / line_bytes_);
        if (recent_.size() > most_recent) recent_.clear();
        auto& [last, other] = recent_[key];
        if (last.thread != seen.sample.thread) other = last;
        last = {seen.sample.thread, seen.sample.time, clues.processor, clues.has(recording::Clues::writes)};
        const bool is_shared =
            other.time != 0 && std::max(last.time, other.time) - std::min(last.time, other.time) < together &&
            (other.processor != last.processor || last.processor == 0) && (other.writes || last.writes);
        if (!is_shared || (lines_.size() > most_recent && !lines_.contains(key))) return;
        Line& line = lines_[key];
        charge(line.cost, seen);
        Word& word = line.words[clues.address];
        word.time += seen.sample.weight;
        word.by_thread[seen.sample.thread] += seen.sample.weight;
        word.by_place[seen.traits.own] += seen.sample.weight;
        word.is_atomic = word.is_atomic || clues.has(recording::Clues::is_atomic);
    }

    void end_recording(const Catalog& catalog) override {
        for (auto& [key, line] : lines_) {
            for (auto& [address, word] : line.words) {
                if (const auto name = catalog.data_names.find({key.first, address}); name != catalog.data_names.end())
                    word.name = name->second;
            }
        }
        recent_.clear();
    }

    void conclude(Profile& profile) override {
        Group apart;
        Group atomic;
        for (const auto& [key, line] : lines_) {
            Nanos of_one_thread = 0;
            Nanos in_atomics = 0;
            for (const auto& [address, word] : line.words) {
                const bool is_private = largest_in(word.by_thread).second > word.time / 20 * 19;
                of_one_thread += is_private ? word.time : 0;
                in_atomics += !is_private && word.is_atomic ? word.time : 0;
            }
            // A line that was met only a few times cannot show that its words are private.
            if (line.cost.samples < 10 * line.words.size() || line.cost.running_by_thread.size() < 2) continue;
            if (line.words.size() > 1 && of_one_thread > line.cost.running / 5 * 4) apart.add(line);
            if (in_atomics > line.cost.running / 2) atomic.add(line);
        }
        add(profile, apart, "false_sharing", "False sharing", "each use a word of their own in one cache line",
            fmt::format(
                "Give each thread's data a cache line of its own, as with alignas({}), or add up in a local variable.",
                line_bytes_)
                .c_str());
        add(profile, atomic, "atomic_contention", "A contended atomic", "change the same atomic at the same time",
            "Have each thread work on a copy of its own, and combine the copies less often.");
    }

private:
    using LineKey = std::pair<uint32_t, uint64_t>;  // Pid, and the line's number.
    static constexpr size_t most_recent = 20'000;

    struct Touch {
        uint32_t thread = UINT32_MAX;
        Nanos time = 0;
        uint32_t processor = 0;
        bool writes = false;
    };
    struct Word {
        std::string name;
        Nanos time = 0;
        std::map<uint32_t, Nanos> by_thread;
        std::map<uint32_t, Nanos> by_place;
        bool is_atomic = false;
    };
    struct Line {
        Cost cost;
        std::map<uint64_t, Word> words;
    };
    struct Group {
        Cost cost;
        const Line* worst = nullptr;

        void add(const Line& line) {
            cost.add(line.cost);
            if (worst == nullptr || line.cost.running > worst->cost.running) worst = &line;
        }
    };

    void add(Profile& profile, const Group& group, const char* cause, const char* title, const char* what,
             const char* remedy) const {
        constexpr size_t most_named = 4;
        // The instructions take a little time in any case.
        const Nanos stake = stakes_.of_running(group.cost) / 4 * 3;
        if (group.worst == nullptr || !matters(group.cost, stake)) return;
        std::vector<std::string> names;
        for (const auto& [address, word] : group.worst->words) {
            if (names.size() == most_named || word.time < group.worst->cost.running / 20) continue;
            names.push_back(fmt::format(
                "{} in {}", word.name.empty() ? fmt::format("byte {} of the line", address % line_bytes_) : word.name,
                name_of_place(largest_in(word.by_place).first)));
        }
        profile.causes.findings.push_back({cause, title, symbols_.code_at(group.worst->cost.main_place()), stake,
                                           fmt::format("{} threads {}, which takes {} of the processor time: {}.",
                                                       group.worst->cost.running_by_thread.size(), what,
                                                       share_of_processors(group.cost.running), fmt::join(names, ", ")),
                                           remedy});
    }

    std::map<LineKey, std::pair<Touch, Touch>> recent_;  // The last, and the last by another thread.
    std::map<LineKey, Line> lines_;
    uint32_t line_bytes_ = 1;
};

}  // namespace

std::unique_ptr<Detector> sharing_detector(Diagnosing& run) { return std::make_unique<SharingDetector>(run); }

}  // namespace fulcrum::analysis
