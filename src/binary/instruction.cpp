#include "binary/instruction.h"

namespace fulcrum::binary {

std::span<const uint8_t> code_in(const ElfFile& file, AddressRange range) {
    const unwind::Bytes bytes = unwind::Cursor(file.segment_at(range.start), range.start).take(range.end - range.start);
    return {bytes.data, bytes.size};
}

void decode_padding(const ElfFile& file, uint64_t start, uint64_t limit, std::vector<Instruction>& out) {
    const auto before = static_cast<ptrdiff_t>(out.size());
    for (const uint64_t alignment : {64, 16}) {
        const uint64_t end = std::min(limit, (start + alignment - 1) / alignment * alignment);
        // Anything else in the gap could be data, or code that nothing describes.
        if (start < end && (alignment == 16 || end == limit) && decode(file, {start, end}, out) &&
            std::all_of(out.begin() + before, out.end(), [](const Instruction& one) { return one.is_filler(); }))
            return;
        out.resize(before);
    }
}

}  // namespace fulcrum::binary
