// What the processor's counters add to the findings of the other detectors, which must come before it.
#include <deque>

#include "analysis/causes/detector.h"
#include "base/ranking.h"
#include "base/short_name.h"

namespace fulcrum::analysis {
namespace {

class CounterDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        constexpr size_t most_kept = 256;
        if (!seen.sample.is_running() || seen.is_in_kernel()) return;
        auto& recent = recent_[seen.sample.thread];
        if (recent.size() == most_kept) recent.pop_front();
        recent.emplace_back(seen.sample.time, seen.traits.own);
    }

    // A burst counts only for a function that had nearly all of it.
    void counted(uint32_t thread, const recording::Counted& burst) override {
        std::map<uint32_t, size_t> by_function;
        size_t samples = 0;
        for (const auto& [time, place] : std::exchange(recent_[thread], {})) {
            if (time + burst.span < burst.time || time > burst.time) continue;
            ++samples;
            if (place != 0) ++by_function[symbols_.places[place].function];
        }
        const auto [function, most] = largest_in(by_function);
        if (most < 3 || most * 5 < samples * 4 || burst.cycles == 0 || burst.instructions == 0) return;
        FunctionCounters& sum = sums_[function];
        sum.cycles += burst.cycles;
        sum.instructions += burst.instructions;
        sum.cache_misses += burst.cache_misses;
        sum.branch_misses += burst.branch_misses;
    }

    void end_recording(const Catalog& /*catalog*/) override { recent_.clear(); }

    void conclude(Profile& profile) override {
        for (auto& [function, sum] : sums_) {
            sum.function = symbols_.functions[function].name;
            profile.causes.counters.push_back(sum);
        }
        put_largest_first(profile.causes.counters, &FunctionCounters::cycles);
        for (Finding& finding : profile.causes.findings) {
            add_rates(profile.causes.counters, finding);
            add_events(profile.usage.events, finding);
        }
    }

private:
    static void extend(Finding& finding, const std::string& clause) {
        finding.evidence.pop_back();
        finding.evidence += fmt::format("; {} {}.", short_name(finding.place.function), clause);
    }

    static void add_rates(const std::vector<FunctionCounters>& all, Finding& finding) {
        const auto found = std::ranges::find(all, finding.place.function, &FunctionCounters::function);
        if (found == all.end()) return;
        extend(finding,
               fmt::format("does {:.2f} instructions a cycle, with {:.1f} cache misses and {:.1f} mispredicted "
                           "branches in 1,000",
                           found->per_cycle(), found->per_thousand(found->cache_misses),
                           found->per_thousand(found->branch_misses)));
    }

    // An event bears a finding out if the function has more than its share of what was counted.
    static void add_events(const std::vector<EventCounts>& events, Finding& finding) {
        for (const EventCounts& event : events) {
            const auto& rows = event.sampled.functions;
            const auto row = std::ranges::find(rows, finding.place.function, &Function::name);
            const uint64_t count = row != rows.end() ? row->times.total : 0;
            if (count != 0 && count >= event.sampled.processor_time / 4)
                extend(finding,
                       fmt::format("has {} of the {}", format_share(count, event.sampled.processor_time), event.name));
        }
    }

    std::map<uint32_t, std::deque<std::pair<Nanos, uint32_t>>> recent_;  // By thread: times and places.
    std::map<uint32_t, FunctionCounters> sums_;                          // By function.
};

}  // namespace

std::unique_ptr<Detector> counter_detector(Diagnosing& run) { return std::make_unique<CounterDetector>(run); }

}  // namespace fulcrum::analysis
