#include "analysis/explain/model.h"

#include <numeric>

#include "analysis/explain/large_lists.h"
#include "analysis/explain/links/links.h"
#include "analysis/explain/segments.h"

namespace fulcrum::analysis::explain {
namespace {

class ModelBuilder {
public:
    ModelBuilder(Links& links, const Segments& segments)
        : graph_(links.graph), batches_(links.batches), segments_(segments) {
        model.counters = links.counters;
        model.locks = links.locks;
        model.processors = graph_.processors;
        model.supply = segments.supply();
        for (const uint32_t size : links.pool_sizes) model.pools.emplace_back(size);
        size_t count = 0;
        for (const std::vector<Link>& batch : batches_) count += batch.size();
        model.ops.reserve(count + 6 * graph_.steps.size() + 4 * graph_.strands.size());
    }

    void add(const Strand& strand) {
        model.starts.push_back(static_cast<uint32_t>(model.ops.size()));
        const Step& first = graph_.steps[strand.first];
        if (!first.was_woken() && !strand.is_device) {
            const Nanos late = saturating_sub(first.began, graph_.began);
            add_time(late < longest_start_up ? Op::delay : Op::unknown_wait, Codes::start_up,
                     static_cast<double>(late));
        }
        const bool is_unseen = strand.is_opaque && std::ranges::none_of(strand.ticks, [](const Tick& tick) {
                                   return tick.kind < Tick::blocked;
                               });
        for (uint32_t index = strand.first; index < strand.end; ++index) {
            if (index % Links::steps_in_batch == 0) begin_batch(index / Links::steps_in_batch);
            if (index != strand.first) add(segments_.before(index), false);
            const Step& step = graph_.steps[index];
            add_links(index, Phase::taken);
            if (step.kind != StepKind::joining_run)
                add(segments_.in_call(index), step.was_woken() && step.kind != StepKind::began);
            add_links(index, Phase::ending);
        }
        for (Op& op : std::span(model.ops).subspan(model.starts.back())) {
            op.may_be_wait = is_unseen && op.kind == Op::work;
            model.has_unknown_waits = model.has_unknown_waits || op.may_be_wait || op.kind == Op::unknown_wait;
        }
        if (strand.end - 1 == graph_.last_step) {
            add_time(Op::delay, Codes::exit, static_cast<double>(graph_.ended - graph_.steps[graph_.last_step].ended));
            model.ops.emplace_back(Op::finish);
        }
        model.ops.emplace_back(Op::stop);
    }

    void finish() {
        if (wakings_.empty()) return;
        const auto middle = wakings_.begin() + static_cast<ptrdiff_t>(wakings_.size() / 2);
        std::ranges::nth_element(wakings_, middle);
        // A few waits may all have been unusual.
        model.usual_waking = std::min<double>(*middle, 100 * microsecond);
    }

    Model model;

private:
    void begin_batch(size_t batch) {
        if (batch != 0) {
            discard(std::span(graph_.steps).subspan((batch - 1) * Links::steps_in_batch, Links::steps_in_batch - 1));
            discard(std::span(batches_[batch - 1]));
        }
        std::ranges::stable_sort(batches_[batch], {},
                                 [](const Link& link) { return uint64_t{link.step} << 8 | link.phase; });
        links_ = batches_[batch];
    }

    void add_time(Op::Kind kind, uint32_t mix, double time) {
        if (time >= 1) model.ops.push_back(Op::timed(kind, mix, time));
    }

    void add(const Segment& segment, bool was_woken) {
        // The replay shares the processors out itself. What is left was other load, or the time that waking takes.
        const double late = segment.wants_processor()
                                ? std::max(segment.ready - segments_.crowded(segment.from, segment.to), 0.0)
                                : segment.ready;
        if (was_woken && segment.errand == none) wakings_.push_back(static_cast<float>(late));
        if (was_woken) add_time(Op::waking, segment.errand != none ? segment.errand : segment.mix, late);
        add_time(Op::work, segment.mix, segment.running);
        if (!was_woken && segment.errand != none) add_time(Op::delay, segment.errand, late);
        if (!was_woken && segment.errand == none) {
            add_time(Op::displaced, segment.mix, late);
            model.displaced += late;
        }
        if (segment.wait == Wait::idle || segment.waiting < 1) return;

        add_time(segment.wait == Wait::outside ? Op::delay : Op::unknown_wait, segment.wait_mix, segment.waiting);
    }

    void add_links(uint32_t index, Phase until) {
        const Step& step = graph_.steps[index];
        for (; !links_.empty() && links_.front().step == index % Links::steps_in_batch &&
               static_cast<Phase>(links_.front().phase) <= until;
             links_ = links_.subspan(1)) {
            const Link& link = links_.front();
            Op op(link.kind, static_cast<Readings>(link.readings), link.subject, link.value);
            op.wakes_as_usual = !step.was_woken() && !step.has(step_flag::spins);
            // Strictly, a cause that may be chance is none, and the wait keeps its length.
            if (step.wait == Wait::guessed && op.kind == Op::take) op.readings = Readings::usual;
            if (op.kind == Op::next_job) model.pools[op.subject][op.value] = static_cast<uint32_t>(model.ops.size());
            model.has_two_readings = model.has_two_readings || op.readings != Readings::both;
            model.ops.push_back(op);
        }
        if (until != Phase::taken || step.wait != Wait::guessed) return;
        model.ops.push_back(
            Op::timed(Op::delay, Codes::unsampled, static_cast<double>(saturating_sub(step.woken, step.began))));
        model.ops.back().readings = Readings::strict;
    }

    Graph& graph_;
    std::vector<std::vector<Link>>& batches_;
    std::span<const Link> links_;  // What is left of the current batch.
    const Segments& segments_;
    std::vector<float> wakings_;
};

}  // namespace

Model build_model(Links& links, const Segments& segments) {
    ModelBuilder builder(links, segments);
    for (const Strand& strand : links.graph.strands) builder.add(strand);
    builder.finish();
    return std::move(builder.model);
}

}  // namespace fulcrum::analysis::explain
