// The heap by line, and the lines whose memory only grows.
#include "analysis/causes/detector.h"
#include "base/ranking.h"

namespace fulcrum::analysis {
namespace {

class HeapDetector final : public Detector {
public:
    using Detector::Detector;

    void begin_recording(const Catalog& catalog) override { has_heap_ = has_heap_ || catalog.start.samples_heap; }

    void take(const Seen& seen) override {
        if (!seen.sample.is_running()) return;
        auto& [first, last] = lives_.try_emplace(seen.thread.pid, seen.sample.time, 0).first->second;
        last = std::max(last, seen.sample.time);
    }

    void allocation(const Allocation& block) override {
        const uint32_t pid = symbols_.threads[block.thread].pid;
        const uint32_t place = run_.traits.of(block.stack).own;
        HeapSite& site = sites_[place];
        InProcess& own = by_process_[{pid, place}];
        if (block.kind == Allocation::Kind::leaked) {
            site.unfreed += block.bytes;
        } else if (block.kind == Allocation::Kind::released) {
            own.live -= block.bytes;
        } else {
            site.bytes += block.bytes;
            site.blocks += block.blocks;
            site.peak = std::max(site.peak, own.live += block.bytes);
            own.note_peak(block.time);
        }
    }

    void end_recording(const Catalog& catalog) override {
        // Without the earlier blocks, their replacements would look like growth.
        if (catalog.start.delay != 0 || run_.recording->filter().from != 0) by_process_.clear();
        for (const auto& [key, own] : std::exchange(by_process_, {})) {
            const auto [first, last] = lives_[key.first];
            if (own.live > growth_.bytes && own.grew_through(first, last))
                growth_ = {key.second, own.live, last - first};
        }
        lives_.clear();
    }

    void conclude(Profile& profile) override {
        if (!has_heap_) return;
        std::vector<HeapSite>& sites = profile.causes.heap.emplace();
        for (const auto& [place, site] : sites_) {
            sites.push_back(site);
            sites.back().place = place != 0 ? symbols_.code_at(place) : CodePlace{"[libraries]"};
        }
        put_largest_first(sites, &HeapSite::bytes);
        if (growth_.place == 0) return;
        profile.causes.findings.push_back(
            {"heap_growth", "Memory that only grows", symbols_.code_at(growth_.place), std::nullopt,
             fmt::format("What this line has allocated and not freed grew from the start to the end, by about {} a "
                         "second, to {}.",
                         format_bytes(growth_.bytes * 1000 / (growth_.span / millisecond)),
                         format_bytes(growth_.bytes)),
             "Free these blocks once they have been used, or put a limit on what keeps them."});
    }

private:
    struct InProcess {
        uint64_t live = 0;
        std::vector<std::pair<Nanos, uint64_t>> peaks = {};  // Each a fiftieth above the last.

        void note_peak(Nanos time) {
            if (peaks.empty() || live > peaks.back().second + peaks.back().second / 50) peaks.emplace_back(time, live);
        }
        uint64_t peak_by(Nanos time) const {
            const auto later = std::ranges::upper_bound(peaks, time, {}, [](const auto& peak) { return peak.first; });
            return later != peaks.begin() ? std::prev(later)->second : 0;
        }
        // A program that loads its data and then works on it has stopped growing.
        bool grew_through(Nanos first, Nanos last) const {
            constexpr uint64_t least = 16 << 20;
            constexpr Nanos parts = 5;
            if (live < least || last < first + 300 * millisecond || live < peaks.back().second / 10 * 9) return false;
            for (Nanos part = 0; part < parts; ++part) {
                const Nanos from = first + (last - first) / parts * part;
                if (peak_by(from + (last - first) / parts) < peak_by(from) + live / parts / 4) return false;
            }
            return true;
        }
    };
    struct Growth {
        uint32_t place = 0;
        uint64_t bytes = 0;
        Nanos span = 0;
    };

    bool has_heap_ = false;
    std::map<uint32_t, HeapSite> sites_;
    std::map<std::pair<uint32_t, uint32_t>, InProcess> by_process_;  // By pid and place.
    std::map<uint32_t, std::pair<Nanos, Nanos>> lives_;              // By pid: its first and last samples.
    Growth growth_;
};

}  // namespace

std::unique_ptr<Detector> heap_detector(Diagnosing& run) { return std::make_unique<HeapDetector>(run); }

}  // namespace fulcrum::analysis
