// Turns the interpreter's events into the steps of a trace. All of these want the calling thread to be running Python.
#pragma once

#include "plugins/plugin.h"

namespace fulcrum::plugins::python {

struct Object;

// PyMethodDef, for a function that takes an array of arguments.
struct Method {
    const char* name;
    Object* (*function)(Object*, Object* const*, ssize_t);
    int flags = 0x80;
    const char* documentation = nullptr;
};

// For a collector that has been told nothing yet. If it `has_attached`, it is also told of the calls that are open.
void begin_anew(bool has_attached);

// `offset` is that of the instruction, and matters only for a suspension. False if the step was not recorded.
bool tell(const Object* code, wire::PythonStep::Kind kind, long offset);
void after_native_call();

// Whether some thread has gone over to another stack of frames, as greenlets do.
bool switches_stacks();

const uint8_t* instruction_at(const Object* code, long offset);

}  // namespace fulcrum::plugins::python
