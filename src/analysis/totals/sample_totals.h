// Processor time and waiting time, by function, line, call path and thread.
#pragma once

#include "analysis/causes/idle_waits.h"
#include "analysis/totals/analysis.h"
#include "analysis/totals/path_totals.h"

namespace fulcrum::analysis {

class SampleTotals final : public Analysis {
public:
    // Without `traits`, no wait is set apart as idle.
    SampleTotals(const Symbols& symbols, bool has_tree, StackTraits* traits = nullptr)
        : symbols_(symbols), paths_(symbols, {.has_tree = has_tree}), threads_(symbols) {
        if (traits != nullptr) idle_.emplace(symbols, *traits);
    }

    Events begin_recording(const Recording& recording) override;
    void sample(const Sample& sample) override;
    void forget_stacks() override;
    void end_recording(const Recording& recording) override;
    void finish(Profile& profile) override;
    // In place of `finish`.
    Breakdown breakdown();

private:
    // How far a stack has come, from its root.
    enum class Within : uint8_t { start, program, mpi, librarys_thread };
    struct OfThread {
        Thread sums;
        std::unordered_map<uint32_t, Nanos> by_function;
    };

    bool is_in_mpi(uint32_t stack);

    const Symbols& symbols_;
    PathTotals paths_;
    ThreadRows threads_;
    std::optional<IdleWaits> idle_;
    std::map<uint32_t, Nanos> idle_by_thread_;
    std::map<uint32_t, OfThread> of_recording_;
    std::vector<Within> within_ = {Within::start};  // By stack.
    uint64_t samples_ = 0;
    bool is_sampled_ = false;
    bool has_ranks_ = false;
};

}  // namespace fulcrum::analysis
