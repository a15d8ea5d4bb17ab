// Page faults, and time in the allocator.
#include "analysis/causes/detector.h"

namespace fulcrum::analysis {
namespace {

class MemoryDetector final : public Detector {
public:
    using Detector::Detector;

    void begin_recording(const Catalog& catalog) override { page_bytes_ = catalog.machine->page_bytes; }

    void take(const Seen& seen) override {
        if (!seen.sample.is_running()) return;
        if (seen.is_fault()) {
            charge(faults_, seen);
            in_writes_ += seen.clues.has(recording::Clues::writes) ? seen.sample.weight : 0;
            by_process_[seen.thread.pid] += seen.sample.weight;
        } else if (is_one_of(seen.call, {"brk", "mmap", "munmap", "madvise", "mremap"})) {
            charge(mapping_, seen);
        } else if (seen.traits.service == Service::allocator) {
            // The cure is where the block is asked for.
            stakes_.charge(allocator_, seen.sample, seen.traits.frees ? 0 : seen.traits.own);
        }
    }

    void allocation(const Allocation& block) override {
        if (block.kind != Allocation::Kind::taken) return;
        Source& source = sources_[run_.traits.of(block.stack).own];
        source.blocks += block.blocks;
        source.bytes += block.bytes;
    }

    void faults_in(const Allocation& block, Nanos time) override {
        const Traits& traits = run_.traits.of(block.stack);
        // One chance hit in a small block stands for a great deal.
        Source& source = sources_[traits.own];
        source.faults += time;
        if (++source.hits >= 4) faults_by_source_[traits.own] = source.faults;
        source.faults_by_caller[traits.own_caller] += time;
        source.faults_by_size[block.size] += time;
        if (block.size >= large_block) in_large_blocks_ += time;
    }

    void conclude(Profile& profile) override {
        find_faults(profile);
        find_churn(profile.causes.findings);
    }

private:
    static constexpr uint64_t large_block = 8 << 20;

    struct Source {
        uint64_t blocks = 0;
        uint64_t bytes = 0;
        uint64_t hits = 0;
        Nanos faults = 0;
        std::map<uint32_t, Nanos> faults_by_caller;
        std::map<uint64_t, Nanos> faults_by_size;
    };

    std::string describe_source(uint32_t place) {
        const Source& source = sources_[place];
        const uint32_t caller = largest_in(source.faults_by_caller).first;
        return fmt::format("blocks of about {} that {} allocates{}",
                           format_bytes(largest_in(source.faults_by_size).first), name_of_place(place),
                           caller != 0 ? ", most of them for " + name_of_place(caller) : "");
    }

    // The kernel must still clear the pages. And a virtual machine's host, which may take ten times as long over memory
    // that the guest has not used yet, still finds it a page at a time.
    Nanos saved_by_huge_pages(Nanos stake, uint64_t faults) const {
        constexpr double dearest_fault = 2.5 * microsecond;
        const double share = dearest_fault * static_cast<double>(faults) / static_cast<double>(faults_.running + 1);
        return static_cast<Nanos>(static_cast<double>(stake) * std::min(share, 0.75));
    }

    void find_faults(Profile& profile) {
        const auto metric = [&](recording::Metric which) {
            return profile.usage.metrics.contains(which) ? profile.usage.metrics.at(which) : 0;
        };
        // Each process faults its memory in once. Some that were too brief for a sample had faults too.
        const uint64_t faults = metric(recording::Metric::minor_faults);
        const uint64_t peak = metric(recording::Metric::peak_memory);
        const Nanos most = largest_in(by_process_).second;
        const double rounds = static_cast<double>(faults * page_bytes_) / static_cast<double>(peak + 1) *
                              static_cast<double>(most) / static_cast<double>(faults_.running + 1);
        const bool comes_again = peak != 0 && rounds > 3 && mapping_.running > faults_.running / 50 &&
                                 profile.commands.size() * peak < faults * page_bytes_;
        Cost cost = faults_;
        if (comes_again) cost.add(mapping_);
        const auto [source, in_source] = largest_in(faults_by_source_);
        const bool has_source = source != 0 && in_source > faults_.running / 10;
        const uint32_t place = has_source ? source : faults_.main_place();
        const std::string where = has_source   ? "in " + describe_source(source)
                                  : place != 0 ? "in " + name_of_place(place)
                                               : "in libraries";
        const std::string lead = fmt::format("{} page faults take {} of the processor time", format_count(faults),
                                             share_of_processors(faults_.running));
        // Otherwise they may be in one mapped file after another.
        if (!has_source && in_writes_ < faults_.running / 2) return;
        if (const Nanos stake = stakes_.of_running(cost); comes_again && matters(cost, stake)) {
            profile.causes.findings.push_back(
                {"page_faults", "Memory that is given back and faulted in again", symbols_.code_at(place), stake,
                 fmt::format("{}, and mapping and unmapping {}: the program faults in {:.0f} times its peak of {}, "
                             "above all {}.",
                             lead, share_of_processors(mapping_.running), rounds, format_bytes(peak), where),
                 has_source ? "Keep these blocks and reuse them, or have glibc keep them with "
                              "GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4000000000."
                            : "Keep this memory and reuse it, in place of freeing or unmapping it each time."});
        } else if (const Nanos saved = saved_by_huge_pages(stake, faults);
                   !comes_again && has_source && in_large_blocks_ > faults_.running / 2 &&
                   faults * page_bytes_ > peak / 2 && matters(cost, saved)) {
            profile.causes.findings.push_back(
                {"page_faults", "Large blocks that are faulted in a page at a time", symbols_.code_at(place), saved,
                 fmt::format("{}, above all {}.", lead, where),
                 "Ask for huge pages, with madvise(MADV_HUGEPAGE) or GLIBC_TUNABLES=glibc.malloc.hugetlb=1."});
        }
    }

    // Only the few lines that have most of it can be cured.
    void find_churn(std::vector<Finding>& findings) {
        constexpr size_t most_lines = 3;
        std::vector<Nanos> times;
        Nanos placed = 0;
        for (const auto& [place, time] : allocator_.by_place) placed += times.emplace_back(time);
        std::ranges::sort(times, std::greater());
        Nanos in_few = 0;
        for (size_t i = 0; i < std::min(times.size(), most_lines); ++i) in_few += times[i];
        if (placed == 0) return;
        const auto stake = static_cast<Nanos>(static_cast<double>(stakes_.of_running(allocator_)) *
                                              static_cast<double>(in_few) / static_cast<double>(placed));
        if (!matters(allocator_, stake)) return;
        const uint32_t place = allocator_.main_place();
        const Source& source = sources_[place];
        findings.push_back(
            {"allocator", "Allocator churn", symbols_.code_at(place), stake,
             fmt::format(
                 "Allocating and freeing take {} of the processor time, and this line has {} of the allocating{}.",
                 share_of_processors(allocator_.running), format_share(times.front(), placed),
                 source.blocks != 0 ? fmt::format(": about {} blocks of {}", format_count(source.blocks),
                                                  format_bytes(source.bytes / source.blocks))
                                    : ""),
             "Allocate less often: reuse the blocks, reserve room ahead, or keep small objects on the stack or in an "
             "arena."});
    }

    uint64_t page_bytes_ = 0;
    Cost faults_;
    Cost mapping_;
    Cost allocator_;
    std::map<uint32_t, Nanos> by_process_;  // Of the faults.
    std::map<uint32_t, Source> sources_;    // By the place that allocates.
    std::map<uint32_t, Nanos> faults_by_source_;
    Nanos in_large_blocks_ = 0;
    Nanos in_writes_ = 0;
};

}  // namespace

std::unique_ptr<Detector> memory_detector(Diagnosing& run) { return std::make_unique<MemoryDetector>(run); }

}  // namespace fulcrum::analysis
