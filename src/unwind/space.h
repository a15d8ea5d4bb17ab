// What the unwinder needs from the process that it walks: its own in the runtime, another's in the collector.
#pragma once

#include "unwind/eh_frame.h"

namespace fulcrum::unwind {

struct Code {
    uint16_t module = 0;  // The space's own number for the module. 0 is code in none, such as a JIT's.
    uint64_t key = 0;     // Equal only for identical files.
    uint64_t bias = 0;    // Address in the process minus address in the file.
    // Addresses for which the answer is the same.
    uint64_t start = 0;
    uint64_t size = 0;
};

class Space {
public:
    // Fails, and never faults, where there is no memory.
    bool read(uint64_t address, uint64_t& value) {
        return read_window(address, value) || read_elsewhere(address, value);
    }

    virtual Code locate(uint64_t address) = 0;
    virtual std::optional<FrameEntry> find_entry(const Code& code, uint64_t address_in_file) = 0;

    virtual bool is_return_address(uint64_t address) {
        uint64_t before = 0;
        return read(address - sizeof before, before) && ends_in_call(before);
    }

    // For a frame whose rule needs a register that was not captured.
    virtual std::optional<uint64_t> guess_cfa(const Code& /*code*/, const FrameEntry& /*entry*/, uint64_t /*stack*/) {
        return std::nullopt;
    }

protected:
    ~Space() = default;

    virtual bool read_elsewhere(uint64_t address, uint64_t& value) = 0;

    bool read_window(uint64_t address, uint64_t& value) const {
        const uint64_t offset = address - window_.address;
        if (offset >= window_.size || window_.size - offset < sizeof value) return false;
        __builtin_memcpy(&value, window_.data + offset, sizeof value);
        return true;
    }

    // The part of the stack that is at hand. Nearly every read falls in it.
    Bytes window_;
};

}  // namespace fulcrum::unwind
