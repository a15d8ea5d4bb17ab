// The collector's side of coverage: plans each module that is chosen, and reads what its probes have counted.
#pragma once

#include "collect/coverage/coverage_choice.h"
#include "collect/coverage/coverage_writer.h"
#include "collect/source.h"
#include "wire/trace/plan.h"

namespace fulcrum::collect {

class CoverageRun final : public Source {
public:
    explicit CoverageRun(Run& run);
    ~CoverageRun() override;
    CoverageRun(const CoverageRun&) = delete;
    CoverageRun& operator=(const CoverageRun&) = delete;

    SharedRings plan_for(const Module& module, bool is_program, const Process& first) override;
    void step(Nanos now, bool has_drained) override;
    void finish(const RunEnd& end) override;

private:
    struct MappedPlan {
        void* start;
        size_t size;
        wire::Hits* hits;
        std::span<uint64_t> counts;
    };

    SharedRings cover(const Module& module, CoverageChoice::Interest interest);
    SharedRings hook_loader(const Module& module);
    void report_gaps(const Module& module, const binary::CoveragePlan& plan, const binary::SourceLayout& layout);
    void warn_about(const Module& module, const std::string& rest, bool explains_no_result = true);
    uint64_t enough_hits() const;
    void open_window();

    Recorder& recorder_;
    SessionServer& server_;
    bool counts_;
    bool is_open_;
    CoverageChoice choice_;
    CoverageWriter writer_;
    std::vector<MappedPlan> mapped_plans_;
    bool met_loader_ = false;
    bool loader_hooked_ = false;
    bool emptiness_explained_ = false;
    Nanos next_update_ = 0;
};

}  // namespace fulcrum::collect
