#include "binary/unwind_table.h"

#include <algorithm>

namespace fulcrum::binary {

UnwindTable::UnwindTable(const ElfFile& file) : go_(GoTable::of(file)) {
    for (const GElf_Phdr& segment : file.segments()) {
        if (segment.p_type != PT_GNU_EH_FRAME) continue;
        header_ = segment.p_vaddr;
        bytes_ = file.segment_at(header_);
        return;
    }
    GElf_Shdr section = {};
    if (gelf_getshdr(file.section(".eh_frame"), &section) == nullptr) return;
    bytes_ = unwind::Cursor(file.segment_at(section.sh_addr), section.sh_addr).take(section.sh_size);
    for (std::optional<uint64_t> at = bytes_.address; at; at = unwind::entry_after(bytes_, *at)) {
        if (const auto entry = unwind::entry_at(bytes_, *at)) index_.emplace_back(entry->start, *at);
    }
    std::sort(index_.begin(), index_.end());
}

std::optional<unwind::FrameEntry> UnwindTable::find(uint64_t address) const {
    if (header_ != 0) return unwind::search_entry(bytes_, header_, address);
    const auto after = std::upper_bound(index_.begin(), index_.end(), std::pair(address, UINT64_MAX));
    if (after == index_.begin()) return std::nullopt;
    const auto entry = unwind::entry_at(bytes_, after[-1].second);
    return entry && entry->covers(address) ? entry : std::nullopt;
}

std::vector<AddressRange> UnwindTable::ranges() const {
    std::vector<AddressRange> found;
    const auto add = [&](const std::optional<unwind::FrameEntry>& entry) {
        if (entry) found.push_back({entry->start, entry->start + entry->size});
    };
    for (const auto& [start, at] : index_) add(unwind::entry_at(bytes_, at));
    if (header_ == 0) return found;
    const unwind::EntryIndex index(bytes_, header_);
    for (uint64_t i = 0; i < index.size(); ++i) add(index.entry(i));
    return found;
}

}  // namespace fulcrum::binary
