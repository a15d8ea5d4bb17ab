// The layout is the one that libstdc++'s personality routine reads. C, Rust and libc++abi share it.
#include "binary/patch/landing_pads.h"

namespace fulcrum::binary {

std::vector<uint64_t> landing_pads(const ElfFile& file, const unwind::FrameEntry& entry) {
    std::vector<uint64_t> pads;
    if (entry.language_data == 0) return pads;
    unwind::Cursor header(file.segment_at(entry.language_data), entry.language_data);
    const uint8_t base_encoding = header.byte();
    const uint64_t base = base_encoding != DW_EH_PE_omit ? header.pointer(base_encoding) : entry.start;
    if (header.byte() != DW_EH_PE_omit) header.uleb();
    const uint8_t encoding = header.byte();
    for (unwind::Cursor sites(header.take(header.uleb())); sites.more(); sites.uleb()) {
        sites.pointer(encoding);
        sites.pointer(encoding);
        if (const uint64_t pad = sites.pointer(encoding)) pads.push_back(base + pad);
    }
    return pads;
}

}  // namespace fulcrum::binary
