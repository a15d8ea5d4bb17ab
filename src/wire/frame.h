// One frame of a stack, as it passes through a ring.
#pragma once

#include <cstdint>

namespace fulcrum::wire {

// An address inside the running instruction or inside the call, in its module's own numbering.
struct Frame {
    uint64_t address : 48;
    uint64_t module : 16;

    bool operator==(const Frame&) const = default;
};

// A Frame of this module has a code object's number in its address, and below that an instruction's index.
constexpr uint16_t python_module = UINT16_MAX;
constexpr unsigned instruction_bits = 24;
inline uint32_t code_of(Frame frame) { return frame.address >> instruction_bits; }
inline uint32_t instruction_of(Frame frame) { return frame.address % (1 << instruction_bits); }

// A method that a JVM interprets has its address in the Frame, and this plus its bytecode's index for a module.
constexpr uint16_t first_java_module = 0x8000;
inline bool is_interpreted_java(Frame frame) {
    return frame.module >= first_java_module && frame.module != python_module;
}
inline bool is_in_module(Frame frame) { return frame.module != 0 && frame.module < first_java_module; }

}  // namespace fulcrum::wire
