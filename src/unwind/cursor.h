// Reads the encodings of .eh_frame from a bounded range. Past the end it yields zeros and stays failed.
#pragma once

#include <dwarf.h>

#include <cstdint>

namespace fulcrum::unwind {

// Bytes of this process that stand at `address` in a module's own numbering.
struct Bytes {
    const uint8_t* data = nullptr;
    uint64_t size = 0;
    uint64_t address = 0;
};

class Cursor {
public:
    explicit Cursor(const Bytes& bytes) : bytes_(bytes) {}
    Cursor(const Bytes& bytes, uint64_t address)
        : bytes_(bytes), offset_(address - bytes.address), failed_(offset_ > bytes.size) {}

    bool ok() const { return !failed_; }
    bool more() const { return !failed_ && offset_ < bytes_.size; }
    uint64_t address() const { return bytes_.address + offset_; }

    Bytes take(uint64_t size) {
        if (failed_ || size > bytes_.size - offset_) {
            failed_ = true;
            return {};
        }
        const Bytes part = {bytes_.data + offset_, size, address()};
        offset_ += size;
        return part;
    }
    Bytes rest() { return take(bytes_.size - offset_); }

    template <class T>
    T fixed() {
        T value = 0;
        if (const Bytes part = take(sizeof value); part.size != 0) __builtin_memcpy(&value, part.data, sizeof value);
        return value;
    }
    uint8_t byte() { return fixed<uint8_t>(); }
    uint64_t uleb() { return leb(false); }
    int64_t sleb() { return static_cast<int64_t>(leb(true)); }

    // A DW_EH_PE value, absolute or relative to its own place.
    uint64_t pointer(uint8_t encoding) {
        const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address() : 0;
        switch (encoding & 0x0f) {
            case DW_EH_PE_absptr:
            case DW_EH_PE_udata8:
            case DW_EH_PE_sdata8: return base + fixed<uint64_t>();
            case DW_EH_PE_uleb128: return base + uleb();
            case DW_EH_PE_sleb128: return base + sleb();
            case DW_EH_PE_udata2: return base + fixed<uint16_t>();
            case DW_EH_PE_sdata2: return base + fixed<int16_t>();
            case DW_EH_PE_udata4: return base + fixed<uint32_t>();
            case DW_EH_PE_sdata4: return base + fixed<int32_t>();
            default: failed_ = true; return 0;
        }
    }

private:
    uint64_t leb(bool is_signed) {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const uint8_t part = byte();
            value |= uint64_t{part & 0x7fU} << shift;
            if ((part & 0x80) != 0) continue;
            if (is_signed && (part & 0x40) != 0 && shift + 7 < 64) value |= ~uint64_t{0} << (shift + 7);
            return value;
        }
        failed_ = true;
        return 0;
    }

    Bytes bytes_;
    uint64_t offset_ = 0;
    bool failed_ = false;
};

}  // namespace fulcrum::unwind
