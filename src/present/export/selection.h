// Leaves some categories of events, or all that happened outside some regions, out of an export.
#pragma once

#include <bitset>

#include "analysis/stream/sink.h"
#include "present/export/region_times.h"

namespace fulcrum::present {

struct Selection {
    std::bitset<static_cast<size_t>(wire::Category::count)> left_out = {};
    bool has_samples = true;
    bool has_metrics = true;
    std::optional<RegionTimes> within = {};

    bool has(wire::Category category) const { return !left_out[static_cast<size_t>(category)]; }
    bool narrows() const { return left_out.any() || !has_samples || !has_metrics || within; }
};

// A call that begins within the regions is passed on whole. So is a device's work that is launched there.
class SelectingSink final : public analysis::Sink {
public:
    SelectingSink(const Selection& selection, const analysis::Symbols& symbols, analysis::Sink& next)
        : selection_(selection), symbols_(symbols), next_(next) {}

    // The sink to read into.
    analysis::Sink& front() { return selection_.narrows() ? *this : next_; }

    analysis::Events begin_recording(const analysis::Recording& recording) override {
        return next_.begin_recording(recording);
    }
    void end_recording(const analysis::Recording& recording) override { next_.end_recording(recording); }
    void forget_stacks() override { next_.forget_stacks(); }
    void thread_change(const analysis::ThreadChange& change) override { next_.thread_change(change); }
    // A total of the bytes in use needs them all.
    void allocation(const analysis::Allocation& one) override { next_.allocation(one); }

    void enter(const analysis::Call& call) override;
    void leave(const analysis::Call& call) override;
    void sample(const analysis::Sample& sample) override;
    void span(const analysis::Span& span) override;
    void edge(const analysis::Edge& edge) override;
    void note(const analysis::Note& note) override;
    void metric_point(const analysis::MetricPoint& point) override;

private:
    bool passes(wire::Category category, uint32_t thread, Nanos time) const;
    bool passes(const analysis::Call& call) const;

    const Selection& selection_;
    const analysis::Symbols& symbols_;
    analysis::Sink& next_;
    bool has_passed_last_call_ = false;
};

}  // namespace fulcrum::present
