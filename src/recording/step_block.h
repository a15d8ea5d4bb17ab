// The inside of a StepBlock.
#pragma once

#include <tsl/robin_map.h>

#include "recording/call_steps.h"
#include "wire/explain/step_ring.h"

namespace fulcrum::recording {

// One thread's steps, in order. Their times are on a clock that read `origin` when the recording began.
class StepEncoder {
public:
    StepEncoder() = default;
    StepEncoder(Id strand, uint32_t pid, uint32_t own_pid, Nanos origin)
        : block_{{}, strand, pid, own_pid}, origin_(origin), time_(origin) {}

    bool is_in_use() const { return block_.strand != 0; }
    bool goes_on() const { return is_in_use() && !has_ended_; }
    Id id() const { return block_.strand; }
    bool empty() const { return indexes_.empty(); }
    bool is_full() const { return numbers_.size() >= StepBuffer::capacity; }
    // When the last step ended.
    Nanos time() const { return time_; }

    void add(const wire::Step& step) {
        if (empty()) block_.time = time_ - origin_;
        if (step.kind == wire::StepKind::began)
            block_.beginning = {step.amount, static_cast<uint32_t>(step.other), step.site};
        has_ended_ = has_ended_ || step.kind == wire::StepKind::thread_ended;
        const StepShape shape = {step.kind, step.site, step.object, step.other};
        const auto [entry, added] = indexes_.try_emplace(shape, shapes_.size());
        if (added) shapes_.push_back(shape);
        numbers_.make_room(7);
        numbers_.add(entry->second);
        numbers_.add(step.flags);
        numbers_.add(step.amount);
        numbers_.add(advance(time_, step.began));
        numbers_.add(advance(time_, step.ended));
        for (const Nanos clock : {step.clock_began, step.clock_ended})
            numbers_.add(clock != 0 ? advance(clock_, clock) + 1 : 0);
    }

    StepBlock take() {
        StepBlock block = block_;
        block.shapes = std::exchange(shapes_, {});
        block.steps = numbers_.take();
        indexes_.clear();
        return block;
    }

private:
    struct ShapeHash {
        size_t operator()(const StepShape& shape) const {
            return (shape.object + shape.other + shape.site + static_cast<uint8_t>(shape.kind)) * 0x9e3779b97f4a7c15 >>
                   32;
        }
    };

    static Nanos advance(Nanos& known, Nanos to) {
        const Nanos rise = saturating_sub(to, known);
        known += rise;
        return rise;
    }

    StepBlock block_;
    std::vector<StepShape> shapes_;
    tsl::robin_map<StepShape, uint32_t, ShapeHash> indexes_;
    StepBuffer numbers_;
    Nanos origin_ = 0;
    Nanos time_ = 0;
    Nanos clock_ = 0;
    bool has_ended_ = false;
};

struct DecodedStep {
    size_t shape = 0;
    uint16_t flags = 0;
    uint32_t amount = 0;
    Nanos began = 0;
    Nanos ended = 0;
    // The thread's CPU time since its clock was last read, where it was read.
    std::optional<Nanos> ran_by_beginning = {};
    std::optional<Nanos> ran_by_end = {};
};

// Leaves out a step that has no shape.
template <class Visit>
void for_each_step(const StepBlock& block, Visit visit) {
    Nanos time = block.time;
    for (NumberReader in(block.steps); in.more();) {
        DecodedStep step = {in.next(), static_cast<uint16_t>(in.next()), static_cast<uint32_t>(in.next())};
        step.began = time += in.next();
        step.ended = time += in.next();
        if (const uint64_t ran = in.next()) step.ran_by_beginning = ran - 1;
        if (const uint64_t ran = in.next()) step.ran_by_end = ran - 1;
        if (step.shape < block.shapes.size()) visit(step);
    }
}

}  // namespace fulcrum::recording
