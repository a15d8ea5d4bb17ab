#include "analysis/stream/heap_decoder.h"

namespace fulcrum::analysis {

Allocation HeapDecoder::describe(Allocation::Kind kind, uint64_t address, const Block& block, Nanos time) {
    const auto [entry, added] = origins_.try_emplace(block.site);
    Origin& origin = entry->second;
    if (added) {
        const std::vector<recording::Id>& frames = decoding_.catalog().sites[block.site].frames;
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
            origin.stack = decoding_.index.extend(origin.stack, *frame);
        origin.site = decoding_.index.site(block.site);
    }
    return {kind, block.thread, time, address, block.bytes, origin.stack, origin.site.brief, origin.site.longer};
}

void HeapDecoder::take(const recording::Operation& operation) {
    if (!decoding_.audience.wants(Event::allocations)) return;
    Heap& heap = heaps_[decoding_.catalog().threads[operation.thread].image];
    // A block that is allocated again must have been freed unseen.
    if (const auto freed = heap.blocks.extract(operation.object)) {
        const Allocation release =
            describe(Allocation::Kind::released, operation.object, freed.mapped(), operation.end);
        heap.bytes -= release.bytes;
        heap.bytes_by_site[release.site] -= release.bytes;
        decoding_.emit(Event::allocations, &Sink::allocation, release);
    }
    if (operation.gives || !decoding_.recording.has_thread(operation.thread) || !decoding_.filter().has(operation.end))
        return;
    const Block block = {operation.amount, decoding_.index.thread(operation.thread), operation.site};
    heap.blocks.emplace(operation.object, block);
    Allocation taking = describe(Allocation::Kind::taken, operation.object, block, operation.end);
    taking.bytes_in_use = heap.bytes += block.bytes;
    taking.bytes_of_site = heap.bytes_by_site[taking.site] += block.bytes;
    decoding_.emit(Event::allocations, &Sink::allocation, taking);
}

void HeapDecoder::end_image(recording::Id image, bool by_exec, Nanos now) {
    const auto heap = heaps_.extract(image);
    if (!heap) return;
    const Allocation::Kind kind = by_exec ? Allocation::Kind::released : Allocation::Kind::leaked;
    for (const auto& [address, block] : heap.mapped().blocks)
        decoding_.emit(Event::allocations, &Sink::allocation, describe(kind, address, block, now));
}

void HeapDecoder::finish(Nanos now) {
    while (!heaps_.empty()) end_image(heaps_.begin()->first, false, now);
}

}  // namespace fulcrum::analysis
