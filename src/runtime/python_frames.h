// The process's Python interpreter, if it has one, and the Python frames in a thread's stack.
#pragma once

#include "unwind/python.h"
#include "wire/events.h"
#include "wire/plugins/host.h"

namespace fulcrum::runtime {

struct ThreadBlock;

constexpr const char* python_mark = "PyGILState_GetThisThreadState";

// False for a version that is not known.
bool adopt_python(wire::Library library);
void announce_inherited_python();
const wire::Python& adopted_python();

// Untouched, and so free, in a thread that runs no Python.
struct PythonMemory {
    struct Slot {
        uint64_t identity;
        uint32_t number;
    };

    uint32_t codes = 0;  // That the ring has been told of. With none, the slots mean nothing.
    std::array<Slot, 2 * wire::max_python_codes> slots;
    std::array<uint64_t, wire::max_python_codes> keys;
    std::array<wire::Frame, wire::max_frames> native;
    std::array<uint64_t, wire::max_frames> stack_pointers;
};

// The calling thread's stack. Wants signals blocked, and the handler's stack.
unwind::Walk walk_own_stack(ThreadBlock& block, const unwind::Registers& registers, std::span<wire::Frame> frames);

// For a call site, whose `depth` frames have their addresses. From where the interpreter is among them, puts two for
// each Python frame in their place: its code object, and its instruction. Returns the new depth.
size_t put_python_in_site(unwind::Memory& memory, std::span<wire::Frame> frames, size_t depth);

}  // namespace fulcrum::runtime
