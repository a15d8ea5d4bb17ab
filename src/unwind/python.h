// Weaves a thread's Python frames into its native stack. Safe in a signal handler: it only reads, and through a Memory.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "unwind/python_layout.h"
#include "unwind/walker.h"

namespace fulcrum::unwind {

using wire::Python;

// What a code object says of itself. Only its first `size()` bytes are in use.
struct PythonCode {
    uint32_t first_line = 0;
    uint16_t name_size = 0;
    uint16_t file_size = 0;
    uint32_t lines_size = 0;
    std::array<char, 10 * size_t{1024}> text;

    size_t size() const { return offsetof(PythonCode, text) + name_size + file_size + lines_size; }
    std::string_view name() const { return {text.data(), name_size}; }
    std::string_view file() const { return {text.data() + name_size, file_size}; }
    std::string_view lines() const { return {text.data() + name_size + file_size, lines_size}; }
    // The same for the same code in every process.
    uint64_t key() const;
};

// 0 if `code` is no code object. A later one at the same address has another, unless it is much the same.
uint64_t identity_of(const Python& python, Memory& memory, uint64_t code);
bool read_code(const Python& python, Memory& memory, uint64_t code, PythonCode& into);
// Returns the size of its UTF-8.
size_t read_string(const PythonLayout& layout, Memory& memory, uint64_t string, std::span<char> into);

// 0 if the thread runs no Python.
uint64_t find_thread_state(const Python& python, Memory& memory, uint64_t tid);

// Each is 0 if there is none.
uint64_t innermost_frame(const Python& python, Memory& memory, uint64_t thread_state);
uint64_t calling_frame(const Python& python, Memory& memory, uint64_t frame);

uint64_t code_of_frame(const Python& python, Memory& memory, uint64_t frame);
// Its index in the code.
uint32_t instruction_of_frame(const Python& python, Memory& memory, uint64_t frame);

class CodeNumbers {
public:
    // From 1, or 0 to leave the frame out.
    virtual uint32_t number_of(uint64_t code, uint64_t identity) = 0;

protected:
    ~CodeNumbers() = default;
};

struct NativeStack {
    std::span<const Frame> frames;
    const uint64_t* stack_pointers;
    WalkEnd end;
    uint16_t interpreter;  // Its module's number in those frames.
};

Walk weave(const Python& python, Memory& memory, uint64_t thread_state, const NativeStack& native, CodeNumbers& numbers,
           std::span<Frame> into);

}  // namespace fulcrum::unwind
