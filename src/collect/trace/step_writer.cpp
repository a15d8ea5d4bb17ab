#include "collect/trace/step_writer.h"

namespace fulcrum::collect {

using recording::Step;

void StepWriter::set_on(bool on) {
    if (on == on_) return;
    const std::vector<recording::Id> open = open_;
    if (on) {
        time_ = clock_.now;
        overhead_ = clock_.overhead;
        open_.clear();
        for (const recording::Id frame : open) {
            add(static_cast<uint64_t>(Step::rejoin));
            steps_.add(frame);
            open_.push_back(frame);
        }
    } else {
        while (!open_.empty()) leave(Step::cut);
        flush();
        open_ = open;
    }
    on_ = on;
    ++spell_;
}

void StepWriter::begin_block() {
    constexpr size_t most_annotations = 1024;
    if (steps_.size() >= recording::StepBuffer::capacity || block_.annotations.size() >= most_annotations ||
        block_.probe_picoseconds != clock_.probe_cost)
        flush();
    steps_.make_room();
    times_.make_room();
    if (std::exchange(begun_, true)) return;
    block_.time = time_;
    block_.probe_picoseconds = clock_.probe_cost;
    block_.open = open_;
}

void StepWriter::add_unusual(uint64_t step) {
    begin_block();
    const uint64_t overhead = clock_.overhead - overhead_;
    if (overhead == 0 && clock_.now == time_) {
        steps_.add(step);
        return times_.add(0);
    }
    if (const Nanos more = (saturating_sub(overhead, clock_.probe_cost) + 500) / 1000) {
        steps_.add(static_cast<uint64_t>(Step::overhead));
        times_.add(more);
    }
    add_after_probe(step);
}

void StepWriter::resume(recording::Id frame, Nanos began, std::optional<Nanos> ran) {
    if (on_) {
        add(static_cast<uint64_t>(Step::resume));
        steps_.add(frame);
        times_.add(ran ? *ran + 1 : 0);
        times_.add(clock_.now - std::min(began, clock_.now));
    }
    open_.push_back(frame);
}

void StepWriter::annotate(recording::Annotation annotation) {
    if (!on_) return;
    begin_block();
    steps_.add(static_cast<uint64_t>(Step::annotate));
    block_.annotations.push_back(std::move(annotation));
}

StepWriter::Burst StepWriter::begin_burst(size_t count) {
    begin_block();
    steps_.make_room(count);
    times_.make_room(count);
    return {steps_.next(), times_.next()};
}

void StepWriter::end_burst(Burst burst) {
    steps_.next() = burst.steps;
    times_.next() = burst.times;
    time_ = clock_.now;
    overhead_ = clock_.overhead;
}

void StepWriter::flush() {
    if (!std::exchange(begun_, false)) return;
    block_.steps = steps_.take();
    block_.times = times_.take();
    writer_.write(block_);
    block_.annotations.clear();
    block_.steps = block_.times = std::string();
}

}  // namespace fulcrum::collect
