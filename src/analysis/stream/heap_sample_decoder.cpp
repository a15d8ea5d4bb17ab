#include "analysis/stream/heap_sample_decoder.h"

#include <cmath>

namespace fulcrum::analysis {

void HeapSampleDecoder::take(const recording::BlockTaken& block, uint32_t stack) {
    constexpr double most_blocks = 1e12;
    constexpr uint64_t grain = 1024;
    if (!decoding_.filter().has(block.time) || !decoding_.recording.has_thread(block.thread) || block.bytes == 0)
        return;
    const auto size = static_cast<double>(block.bytes);
    const double blocks = std::min(-1 / std::expm1(-size / static_cast<double>(block.interval + 1)), most_blocks);
    Places places;
    decoding_.index.symbols().stacks.places_of(stack, places);
    Allocation event = {.thread = decoding_.index.thread(block.thread), .address = block.address, .size = block.bytes};
    event.bytes = static_cast<uint64_t>(std::min(size * blocks, 1e18));
    // Rounded at random, so that sums come out right.
    event.blocks = static_cast<uint64_t>(blocks + static_cast<double>(scatter(block.time, grain)) / grain);
    queue({block.time,
           Change::taken,
           {decoding_.catalog().threads[block.thread].pid, block.address},
           0,
           {event, &*stacks_.insert(std::move(places)).first}});
}

void HeapSampleDecoder::take(const recording::BlockReleased& block) {
    if (decoding_.filter().has(block.time))
        queue({block.time, Change::released, {decoding_.recording.placed().pid_for(block.pid), block.address}});
}

void HeapSampleDecoder::take_fault(const recording::Sample& sample) {
    queue({sample.time,
           Change::fault,
           {decoding_.catalog().threads[sample.thread].pid, sample.clues.address},
           sample.weight});
}

void HeapSampleDecoder::queue(const Change& change) {
    pending_.push(change);
    latest_ = std::max(latest_, change.time);
    for (; !pending_.empty() && pending_.top().time + second < latest_; pending_.pop()) apply(pending_.top());
}

Allocation HeapSampleDecoder::describe(const Block& block, Allocation::Kind kind, Nanos time) const {
    Allocation event = block.event;
    event.kind = kind;
    event.time = time;
    for (const uint32_t place : *block.places)
        event.stack = decoding_.index.symbols().stacks.child_of(event.stack, place);
    return event;
}

void HeapSampleDecoder::apply(const Change& change) {
    if (change.kind == Change::fault) {
        auto at = live_.upper_bound(change.where);
        if (at == live_.begin() || (--at)->first.first != change.where.first ||
            change.where.second - at->first.second >= at->second.event.size)
            return;
        decoding_.emit(Event::heap_samples, &Sink::faults_in,
                       describe(at->second, Allocation::Kind::taken, change.time),
                       change.weight * at->second.event.blocks);
        return;
    }
    if (const auto old = live_.extract(change.where))
        decoding_.emit(Event::heap_samples, &Sink::allocation,
                       describe(old.mapped(), Allocation::Kind::released, change.time));
    if (change.kind != Change::taken) return;
    live_.emplace(change.where, change.block);
    decoding_.emit(Event::heap_samples, &Sink::allocation,
                   describe(change.block, Allocation::Kind::taken, change.time));
}

void HeapSampleDecoder::finish() {
    for (; !pending_.empty(); pending_.pop()) apply(pending_.top());
    for (const auto& [where, block] : live_)
        decoding_.emit(Event::heap_samples, &Sink::allocation, describe(block, Allocation::Kind::leaked, latest_));
}

}  // namespace fulcrum::analysis
