// Machine code that a compiler or a small change could make much faster.
#include "analysis/causes/detector.h"
#include "analysis/reader/listing_index.h"
#include "base/source_paths.h"

namespace fulcrum::analysis {
namespace {

class CodeDetector final : public Detector {
public:
    using Detector::Detector;

    void begin_recording(const Catalog& catalog) override {
        index_.emplace(catalog);
        by_frame_.clear();
        widest_ = catalog.machine->vector_bytes;
        denormal_cost_ = catalog.machine->denormal_cost;
    }

    void take(const Seen& seen) override {
        if (!seen.sample.is_running() || seen.sample.origin.leaf != recording::Label::none || seen.spins) return;
        if (seen.clues.has(recording::Clues::has_denormal)) charge(denormals_, seen);
        const auto [entry, added] = by_frame_.try_emplace(seen.sample.origin.frame);
        if (added) entry->second = examine(seen);
        const Verdict& verdict = entry->second;
        if (verdict.is_unoptimised) {
            charge(unoptimised_, seen);
            by_module_[catalog().modules[seen.sample.origin.module].path] += seen.sample.weight;
        }
        if (verdict.follows_division) charge(divisions_, seen);
        for (Loop* inner : verdict.surrounds) inner->around += seen.sample.weight;
        if (verdict.loop == nullptr) return;
        charge(verdict.loop->cost, seen);
        std::set<uint64_t>& blocks = verdict.loop->memory[seen.sample.thread];
        if (seen.clues.address != 0 && blocks.size() <= most_cached) blocks.insert(seen.clues.address >> block_bits);
    }

    void conclude(Profile& profile) override {
        std::vector<Finding>& findings = profile.causes.findings;
        // Optimising takes off between half and nine tenths.
        if (const Nanos stake = stakes_.of_running(unoptimised_) / 3 * 2; matters(unoptimised_, stake)) {
            findings.push_back(
                {"unoptimised", "Code built without optimisation", symbols_.code_at(unoptimised_.main_place()), stake,
                 fmt::format("{} of the processor time is in code of {} that keeps every variable in memory, as "
                             "compilers do at -O0.",
                             share_of_processors(unoptimised_.running), file_name(largest_in(by_module_).first)),
                 "Build it with -O2, and keep -g."});
        }
        // A multiplication is not free either.
        if (const Nanos stake = stakes_.of_running(divisions_) / 6 * 5; matters(divisions_, stake)) {
            findings.push_back(
                {"division", "Division in a hot loop", symbols_.code_at(divisions_.main_place()), stake,
                 fmt::format("{} of the processor time is in dividing by a value that does not change in the loop.",
                             share_of_processors(divisions_.running)),
                 "Multiply by its reciprocal, or for integers make it a constant or a power of two."});
        }
        // Some processors take denormals in their stride.
        if (const Nanos time = stakes_.of_running(denormals_); denormal_cost_ >= 150 && matters(denormals_, time)) {
            findings.push_back(
                {"denormals", "Denormal numbers", symbols_.code_at(denormals_.main_place()),
                 time - time * 100 / denormal_cost_,
                 fmt::format("{} of the processor time is in arithmetic on numbers so near zero that this processor "
                             "takes {:.1f} times as long over them.",
                             share_of_processors(denormals_.running), denormal_cost_ / 100.0),
                 "Flush them to zero, with _MM_SET_FLUSH_ZERO_MODE and _MM_SET_DENORMALS_ZERO_MODE in each thread."});
        }
        find_narrow_loop(findings);
    }

private:
    // A loop whose data outgrows the caches waits for memory, whatever its instructions.
    static constexpr unsigned block_bits = 16;
    static constexpr size_t most_cached = 16;

    struct Loop {
        recording::ListedLoop shape;
        Cost cost = {};
        Nanos around = 0;                                    // In the rest of the loop or the function that holds it.
        std::map<uint32_t, std::set<uint64_t>> memory = {};  // By thread: the blocks that it was seen in.
    };
    struct Verdict {
        bool is_unoptimised = false;
        bool follows_division = false;
        Loop* loop = nullptr;
        std::vector<Loop*> surrounds = {};
    };

    Verdict examine(const Seen& seen) {
        const auto [listing, index] = index_->of(seen.sample.origin.frame);
        if (listing == nullptr) return {};
        // Whoever packaged the rest has chosen its flags.
        const recording::Module& module = catalog().modules[listing->module];
        if (owner_of_library(module.path) != Owner::user || is_system_program(module.path)) return {};
        Verdict verdict = {listing->is_unoptimised};
        if (verdict.is_unoptimised) return verdict;
        verdict.follows_division = index != 0 && (listing->instructions[index - 1].traits &
                                                  recording::ListedInstruction::divides_by_invariant) != 0;
        const auto holds = [](const recording::ListedLoop& loop, uint32_t at) {
            return at >= loop.first && at <= loop.last;
        };
        for (const recording::ListedLoop& loop : listing->loops) {
            if (loop.element_bytes == 0 || loop.vector_bytes == 0 || loop.vector_bytes >= widest_) continue;
            Loop* known = &loops_.try_emplace({module.path, listing->start, loop.first}, Loop{loop}).first->second;
            const auto is_shut_out = [&, at = index](const recording::ListedLoop& outer) {
                return outer.first < loop.first && holds(outer, loop.last) && !holds(outer, at);
            };
            if (holds(loop, index)) {
                verdict.loop = known;
            } else if (std::ranges::none_of(listing->loops, is_shut_out)) {
                verdict.surrounds.push_back(known);
            }
        }
        return verdict;
    }

    void find_narrow_loop(std::vector<Finding>& findings) const {
        const Loop* worst = nullptr;
        Nanos stake = 0;
        for (const auto& [key, loop] : loops_) {
            const auto is_cached = [](const auto& entry) {
                return !entry.second.empty() && entry.second.size() <= most_cached;
            };
            // With only a few passes, or as the end of a vectorised loop, it would not dwarf its surroundings.
            if (loop.around > loop.cost.running / 10 || loop.memory.empty() ||
                !std::ranges::all_of(loop.memory, is_cached))
                continue;
            const Nanos time = stakes_.of_running(loop.cost);
            const Nanos gain = time - time / std::min(widest_ / loop.shape.vector_bytes, 4U);
            if (gain > stake) std::tie(worst, stake) = std::pair(&loop, gain);
        }
        if (worst == nullptr || !matters(worst->cost, stake)) return;
        const recording::ListedLoop& shape = worst->shape;
        const bool is_scalar = shape.vector_bytes == shape.element_bytes;
        findings.push_back(
            {is_scalar ? "scalar_loop" : "narrow_vectors",
             is_scalar ? "A hot loop that is not vectorised" : "A hot loop with narrow vectors",
             symbols_.code_at(worst->cost.main_place()), stake,
             fmt::format("{} of the processor time is in a loop that goes through cached arrays {} at a time, where "
                         "this processor can take {}.",
                         share_of_processors(worst->cost.running),
                         is_scalar ? "one number" : fmt::format("{} numbers", shape.vector_bytes / shape.element_bytes),
                         widest_ / shape.element_bytes),
             !is_scalar ? "Build it with -march=native, or with -march=x86-64-v3 for other machines."
             : shape.has_reduction
                 ? "If its sum may be added up in another order, put `#pragma omp simd reduction` on it and build with "
                   "-fopenmp-simd -march=native."
                 : "Build it with -O3 -march=native, and mark pointers that cannot overlap with __restrict."});
    }

    std::optional<ListingIndex> index_;
    std::unordered_map<recording::Id, Verdict> by_frame_;
    uint32_t widest_ = 0;
    uint32_t denormal_cost_ = 0;
    Cost unoptimised_;
    std::map<std::string, Nanos> by_module_;
    Cost divisions_;
    Cost denormals_;
    std::map<std::tuple<std::string, uint64_t, uint32_t>, Loop> loops_;  // By module, function and instruction.
};

}  // namespace

std::unique_ptr<Detector> code_detector(Diagnosing& run) { return std::make_unique<CodeDetector>(run); }

}  // namespace fulcrum::analysis
