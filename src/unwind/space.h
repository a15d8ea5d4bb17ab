// What the unwinder needs from the process that it walks: its own in the runtime, another's in the collector.
#pragma once

#include "unwind/memory.h"
#include "unwind/rule_cache.h"

namespace fulcrum::unwind {

struct Code {
    uint16_t module = 0;  // The space's own number for the module. 0 is code in none, such as a JIT's.
    uint64_t key = 0;     // Equal only for identical files.
    uint64_t bias = 0;    // Address in the process minus address in the file.
    // Addresses for which the answer is the same.
    uint64_t start = 0;
    uint64_t size = 0;
};

struct Hotspot;

class Space : public Memory {
public:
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

    // For code that has tables of another kind than .eh_frame.
    virtual std::optional<ShortRule> other_rule(const Code& /*code*/, uint64_t /*address_in_file*/) {
        return std::nullopt;
    }
    // Null unless the process runs a JVM.
    virtual const Hotspot* hotspot() { return nullptr; }
    // For all but the stack, of which the space itself may have only a copy.
    virtual Memory& memory() { return *this; }

protected:
    ~Space() = default;
};

}  // namespace fulcrum::unwind
