#include "binary/inlined_entries.h"

namespace fulcrum::binary {

void InlinedEntries::index_branches() {
    std::ranges::sort(branches_, {}, &Instruction::address);
    std::ranges::copy_if(branches_, std::back_inserter(loops_),
                         [](const Instruction& one) { return one.branches() && one.target < one.address; });
    std::ranges::sort(loops_, {}, &Instruction::target);
}

// From there on, an instruction may run less than once in a call, or more often in a loop of the call's own.
uint64_t InlinedEntries::end_of_straight_code(std::span<const AddressRange> pieces) const {
    const uint64_t first = pieces[0].start;
    const auto next = std::ranges::lower_bound(branches_, first, {}, &Instruction::address);
    uint64_t limit = next != branches_.end() ? next->end() : first;
    for (const AddressRange& piece : pieces) {
        auto one = std::ranges::lower_bound(branches_, piece.start, {}, &Instruction::address);
        for (; one != branches_.end() && one->address < piece.end; ++one) {
            if (one->branches() && one->target >= first) limit = std::min<uint64_t>(limit, one->target);
        }
    }
    return limit;
}

uint64_t InlinedEntries::entry_of(std::span<const AddressRange> pieces) const {
    const uint64_t limit = end_of_straight_code(pieces);
    uint64_t entry = pieces[0].start;
    for (auto back = std::ranges::upper_bound(loops_, entry, {}, &Instruction::target);
         back != loops_.end() && back->target < limit; ++back) {
        uint64_t next = UINT64_MAX;
        for (const AddressRange& piece : pieces) {
            if (piece.end > back->target) next = std::min(next, std::max<uint64_t>(piece.start, back->target));
        }
        if (next < std::min<uint64_t>(limit, back->address)) entry = std::max(entry, next);
    }
    return entry;
}

}  // namespace fulcrum::binary
