// A process's memory: its own in the runtime, another's in the collector.
#pragma once

#include "unwind/cursor.h"
#include "wire/basics.h"

namespace fulcrum::unwind {

class Memory {
public:
    // Fails, and never faults, where there is no memory.
    bool read(uint64_t address, uint64_t& value) {
        return read_window(address, value) || read_elsewhere(address, value);
    }

    // 0 where there is no memory.
    uint64_t word_at(uint64_t address) {
        uint64_t value = 0;
        return address >= least_page_size && read(address, value) ? value : 0;
    }
    // Of up to four bytes, and aligned. It reads the whole word, which never reaches into another page.
    uint32_t number_at(uint64_t address, unsigned bytes) {
        return word_at(address & ~uint64_t{7}) >> address % 8 * 8 & ((uint64_t{1} << bytes * 8) - 1);
    }

protected:
    ~Memory() = default;

    virtual bool read_elsewhere(uint64_t address, uint64_t& value) = 0;

    bool read_window(uint64_t address, uint64_t& value) const {
        const uint64_t offset = address - window_.address;
        if (offset >= window_.size || window_.size - offset < sizeof value) return false;
        __builtin_memcpy(&value, window_.data + offset, sizeof value);
        return true;
    }

    // The part that is at hand, in which nearly every read falls.
    Bytes window_;
};

// For addresses that are known to be good.
class OwnMemory final : public Memory {
public:
    OwnMemory() { window_ = {reinterpret_cast<const uint8_t*>(least_page_size), UINT64_MAX / 2, least_page_size}; }

private:
    bool read_elsewhere(uint64_t /*address*/, uint64_t& /*value*/) override { return false; }
};

}  // namespace fulcrum::unwind
