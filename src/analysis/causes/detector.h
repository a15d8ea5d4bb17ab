// Looks for one family of causes in the samples. Each is a file of this folder, and is listed below.
#pragma once

#include <fmt/format.h>

#include <memory>

#include "analysis/causes/stakes.h"
#include "analysis/results/profile.h"

namespace fulcrum::analysis {

// A sample, with what every detector wants to know of it.
struct Seen {
    const Sample& sample;
    const recording::Clues& clues;
    Traits traits;
    std::string_view call;
    const Symbols::Thread& thread;
    bool spins;

    bool is_fault() const { return clues.entry == recording::KernelEntry::page_fault; }
    bool is_in_kernel() const { return sample.origin.leaf == recording::Label::kernel; }
    bool is_ready() const { return sample.activity == recording::Activity::ready; }
};

struct Diagnosing {
    const Symbols& symbols;
    StackTraits& traits;
    Stakes stakes = {};
    const Recording* recording = nullptr;  // That is being read.
    // What threads do to each other cannot be judged from some of them.
    bool has_all_threads = true;
};

class Detector {
public:
    explicit Detector(Diagnosing& run) : run_(run), symbols_(run.symbols), stakes_(run.stakes) {}
    virtual ~Detector() = default;

    virtual void begin_recording(const Catalog& /*catalog*/) {}
    virtual void take(const Seen& /*seen*/) {}
    virtual void allocation(const Allocation& /*block*/) {}
    virtual void faults_in(const Allocation& /*block*/, Nanos /*time*/) {}
    virtual void kernel_sample(std::string_view /*function*/) {}
    virtual void counted(uint32_t /*thread*/, const recording::Counted& /*burst*/) {}
    virtual void end_recording(const Catalog& /*catalog*/) {}
    // Adds to Profile::causes.
    virtual void conclude(Profile& profile) = 0;

protected:
    void charge(Cost& cost, const Seen& seen) const { stakes_.charge(cost, seen.sample, seen.traits.own); }
    const Catalog& catalog() const { return run_.recording->catalog(); }
    std::string name_of_place(uint32_t place) const { return format_site(symbols_.code_at(place)); }
    std::string share_of_processors(Nanos time) const { return format_share(time, stakes_.running()); }

    // A finding must be worth a change to the code, and rest on more than a few samples.
    bool matters(Nanos at_stake, Nanos whole = 0) const { return is_much(at_stake, std::max(whole, stakes_.busy())); }
    // A cost leaves out the waits for a processor, so the whole must too, or other load would hide it.
    bool matters(const Cost& cost, Nanos at_stake) const {
        constexpr uint64_t fewest_samples = 10;
        return cost.samples >= fewest_samples && is_much(at_stake, std::min(stakes_.busy(), stakes_.running()));
    }
    static bool is_much(Nanos part, Nanos whole) { return part >= std::max(40 * millisecond, whole / 10); }

    Diagnosing& run_;
    const Symbols& symbols_;
    const Stakes& stakes_;
};

// clang-format off
#define FULCRUM_DETECTORS(DETECTOR) \
    DETECTOR(kernel_detector)       \
    DETECTOR(memory_detector)       \
    DETECTOR(heap_detector)         \
    DETECTOR(file_detector)         \
    DETECTOR(lock_detector)         \
    DETECTOR(sharing_detector)      \
    DETECTOR(processor_detector)    \
    DETECTOR(openmp_detector)       \
    DETECTOR(thread_detector)       \
    DETECTOR(rank_detector)         \
    DETECTOR(code_detector)         \
    DETECTOR(language_detector)     \
    DETECTOR(counter_detector)
// clang-format on

#define FULCRUM_DECLARE(name) std::unique_ptr<Detector> name(Diagnosing& run);
FULCRUM_DETECTORS(FULCRUM_DECLARE)
#undef FULCRUM_DECLARE

}  // namespace fulcrum::analysis
