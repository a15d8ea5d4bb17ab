// Unwind tables for trampolines, in the format of .eh_frame and its header.
//
// A trampoline passes for a signal frame that interrupted the instruction which it stands for. An unwinder then goes
// on with that instruction's own rules and exception table, so none of those need copying.
#pragma once

#include <cstdint>
#include <vector>

namespace fulcrum::binary {

template <class T>
void append(std::vector<uint8_t>& bytes, T value) {
    const auto* first = reinterpret_cast<const uint8_t*>(&value);
    bytes.insert(bytes.end(), first, first + sizeof value);
}

class UnwindRows {
public:
    UnwindRows();

    // From `offset` on, the code stands for the instruction at `original`, with `pushed` more bytes on the stack.
    void row(uint32_t offset, uint32_t original, uint32_t pushed);

    // Rows are searched in order within a group, so there should be one for each function.
    void end_group(uint32_t offset);

    // Appends the tables, and adds the offsets of the original addresses in them. Returns the header's offset.
    // If the rows are of code in the module, `distances` gets the offsets of the distances to that.
    uint32_t write(std::vector<uint8_t>& image, std::vector<uint32_t>& addresses,
                   std::vector<uint32_t>* distances = nullptr);

private:
    struct Group {
        uint32_t code;
        uint32_t entry;
    };

    std::vector<uint8_t> bytes_;
    std::vector<uint32_t> addresses_;
    std::vector<Group> groups_;
    bool open_ = false;
    uint32_t offset_ = 0;
    uint32_t original_ = 0;
    uint32_t pushed_ = 0;
};

}  // namespace fulcrum::binary
