// Divides the kernel's time by system call and page fault, and by the kernel's functions.
#include "analysis/causes/detector.h"
#include "base/ranking.h"

namespace fulcrum::analysis {
namespace {

class KernelDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        if (!seen.is_in_kernel()) return;
        const std::string_view name = seen.is_fault() ? "[page fault]" : seen.call.empty() ? "[not known]" : seen.call;
        entries_[std::string(name)][seen.traits.own] += seen.sample.weight;
    }

    void kernel_sample(std::string_view function) override {
        ++functions_[std::string(function)];
        ++samples_;
    }

    void conclude(Profile& profile) override {
        Nanos all = 0;
        for (const auto& [name, by_place] : entries_) {
            KernelUse& use = profile.causes.kernel_entries.emplace_back(
                KernelUse{name, 0, symbols_.code_at(largest_in(by_place).first)});
            for (const auto& [place, time] : by_place) use.time += time;
            all += use.time;
        }
        for (const auto& [name, count] : functions_)
            profile.causes.kernel_functions.push_back({name, all / samples_ * count});
        for (auto* uses : {&profile.causes.kernel_entries, &profile.causes.kernel_functions})
            put_largest_first(*uses, &KernelUse::time);
    }

private:
    std::map<std::string, std::map<uint32_t, Nanos>> entries_;  // By place.
    std::map<std::string, uint64_t> functions_;
    uint64_t samples_ = 0;
};

}  // namespace

std::unique_ptr<Detector> kernel_detector(Diagnosing& run) { return std::make_unique<KernelDetector>(run); }

}  // namespace fulcrum::analysis
