#include "binary/patch/unwind_rows.h"

#include <dwarf.h>

#include <cstring>

#include "cpu/patching.h"

namespace fulcrum::binary {
namespace {

// libgcc tells frames apart by their CFA, so this frame's must differ from that of the frame which it stands for.
constexpr uint8_t skew = 4;

void add(std::vector<uint8_t>& bytes, std::initializer_list<uint8_t> more) { bytes.insert(bytes.end(), more); }
void put(std::vector<uint8_t>& bytes, size_t at, uint32_t value) { std::memcpy(&bytes[at], &value, sizeof value); }

void close_entry(std::vector<uint8_t>& bytes, uint32_t start) {
    while (bytes.size() % 4 != 0) bytes.push_back(DW_CFA_nop);
    put(bytes, start, static_cast<uint32_t>(bytes.size() - start - 4));
}

}  // namespace

UnwindRows::UnwindRows() {
    constexpr uint8_t minus_skew = 0x80 - skew;
    bytes_.resize(8);
    add(bytes_, {1, 'z', 'R', 'S', 0, 1, minus_skew, patching::original_column, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4});
    add(bytes_, {DW_CFA_def_cfa, unwind::stack_pointer, skew, DW_CFA_val_offset, unwind::stack_pointer, 1});
    close_entry(bytes_, 0);
}

void UnwindRows::row(uint32_t offset, uint32_t original, uint32_t pushed) {
    if (!open_) {
        const auto entry = static_cast<uint32_t>(bytes_.size());
        groups_.push_back({offset, entry});
        // Length, distance to the common entry, start, size and no augmentation.
        bytes_.resize(entry + 17);
        put(bytes_, entry + 4, entry + 4);
        open_ = true;
        offset_ = offset;
        original_ = pushed_ = 0;
    }
    if (original == original_ && pushed == pushed_) return;
    constexpr uint32_t longest_short_step = 63;
    if (offset - offset_ <= longest_short_step) {
        bytes_.push_back(static_cast<uint8_t>(DW_CFA_advance_loc | (offset - offset_)));
    } else {
        bytes_.push_back(DW_CFA_advance_loc4);
        append(bytes_, offset - offset_);
    }
    if (pushed != pushed_) {
        const uint32_t cfa = pushed + skew;
        add(bytes_, {DW_CFA_def_cfa_offset, static_cast<uint8_t>(cfa | 0x80), static_cast<uint8_t>(cfa >> 7)});
        uint32_t below = cfa;
        for (const uint8_t saved : patching::saved_by_probe) {
            bytes_.push_back(static_cast<uint8_t>(saved | (pushed != 0 ? DW_CFA_offset : DW_CFA_restore)));
            if (pushed != 0) bytes_.push_back(static_cast<uint8_t>(below / skew));
            below -= sizeof(uint64_t);
        }
    }
    if (original != original_) {
        add(bytes_, {DW_CFA_val_expression, patching::original_column, 9, DW_OP_const8u});
        addresses_.push_back(static_cast<uint32_t>(bytes_.size()));
        append(bytes_, uint64_t{original});
    }
    offset_ = offset;
    original_ = original;
    pushed_ = pushed;
}

void UnwindRows::end_group(uint32_t offset) {
    if (!open_) return;
    open_ = false;
    put(bytes_, groups_.back().entry + 12, offset - groups_.back().code);
    close_entry(bytes_, groups_.back().entry);
}

uint32_t UnwindRows::write(std::vector<uint8_t>& image, std::vector<uint32_t>& addresses,
                           std::vector<uint32_t>* distances) {
    image.resize((image.size() + 7) / 8 * 8);
    const auto section = static_cast<uint32_t>(image.size());
    for (const Group& group : groups_) put(bytes_, group.entry + 8, group.code - (section + group.entry + 8));
    for (const uint32_t at : addresses_) addresses.push_back(section + at);
    image.insert(image.end(), bytes_.begin(), bytes_.end());
    append(image, uint32_t{0});

    const auto header = static_cast<uint32_t>(image.size());
    add(image, {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4});
    append(image, section - (header + 4));
    append(image, static_cast<uint32_t>(groups_.size()));
    for (const Group& group : groups_) {
        if (distances != nullptr)
            distances->insert(distances->end(), {section + group.entry + 8, static_cast<uint32_t>(image.size())});
        append(image, group.code - header);
        append(image, section + group.entry - header);
    }
    return header;
}

}  // namespace fulcrum::binary
