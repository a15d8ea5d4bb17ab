#include "analysis/trace/memory_totals.h"

namespace fulcrum::analysis {

void MemoryTotals::add(const recording::Operation& operation, const Actor& actor, Memory& memory) {
    Heap& heap = heaps_[actor.image];
    // A block that is allocated again must have been freed unseen.
    if (const auto freed = heap.blocks.find(operation.object); freed != heap.blocks.end()) {
        heap.bytes -= freed->second.size;
        heap.bytes_by_site[freed->second.site] -= freed->second.size;
        heap.blocks.erase(freed);
    }
    if (operation.gives || !actor.is_selected) return;
    heap.blocks[operation.object] = {operation.amount, actor.site, actor.longer_site};
    const auto count = [&](Allocations& totals, uint64_t& live) {
        ++totals.count;
        totals.bytes += operation.amount;
        totals.peak = std::max(totals.peak, live += operation.amount);
    };
    count(memory.all, heap.bytes);
    count(memory.by_site[actor.site], heap.bytes_by_site[actor.site]);
}

void MemoryTotals::end_image(recording::Id image, bool replaced, Memory& memory) {
    const auto heap = heaps_.extract(image);
    if (!heap || replaced) return;
    for (const auto& [address, block] : heap.mapped().blocks) {
        for (Allocations* totals : {&memory.all, &memory.by_site[block.site], &memory.leaks[block.longer_site]}) {
            ++totals->live_count;
            totals->live_bytes += block.size;
        }
    }
}

void MemoryTotals::end_recording(Memory& memory) {
    while (!heaps_.empty()) end_image(heaps_.begin()->first, false, memory);
}

}  // namespace fulcrum::analysis
