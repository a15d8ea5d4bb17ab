// Where CPython keeps what a stack walk needs. Each field is an offset in the structure that it is named for.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fulcrum::unwind {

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
    uint16_t minor_version;
};

constexpr const char* known_pythons = "3.11 to 3.15";

bool is_known_python(unsigned minor_version);

// `version` is Py_Version, and `runtime` is _PyRuntime. Empty for other versions, and for builds without the GIL.
std::optional<PythonLayout> python_layout(uint64_t version, const void* runtime);

}  // namespace fulcrum::unwind
