// What the runtime has found out about a Python interpreter, so that its stacks can be walked.
#pragma once

#include <cstdint>

namespace fulcrum::wire {

// Where CPython keeps what a stack walk needs. Each field is an offset in the structure that it is named for.
struct PythonLayout {
    uint16_t runtime_interpreters;
    uint16_t interpreter_next;
    uint16_t interpreter_threads;
    uint16_t thread_next;
    uint16_t thread_id;
    uint16_t thread_frame;  // Until 3.13 it leads to a `_PyCFrame`, and that to the frame.
    uint16_t frame_previous;
    uint16_t frame_code;
    uint16_t frame_instruction;
    uint16_t frame_owner;
    uint16_t code_file;
    uint16_t code_name;
    uint16_t code_lines;
    uint16_t code_first_line;
    uint16_t code_instructions;
    // For the threads' own copies of the bytecode, where there are any.
    uint16_t frame_copy;
    uint16_t code_copies;
    uint16_t object_header;  // Its size.
    uint16_t minor_version;

    bool is_free_threaded() const { return object_header != 16; }
};

// One process's interpreter.
struct Python {
    PythonLayout layout;
    uint64_t runtime;  // _PyRuntime, which holds the GIL.
    uint64_t runtime_size;
    uint64_t code_type;  // PyCode_Type
    uint64_t own_code;   // Any address in the interpreter's machine code.
    bool hides_own_code;
};

}  // namespace fulcrum::wire
