// Finds a process's Python or JVM from outside.
#pragma once

#include "collect/registry/registry.h"
#include "wire/session.h"

namespace fulcrum::collect {

// Does nothing unless the module is a JVM's.
void meet_jvm(Process& process, const Module& module, uint64_t bias);

// For a process without the runtime. It looks only if there are new mappings.
void look_for_languages(Process& process, int tid, Recorder& recorder, wire::PythonView view);

}  // namespace fulcrum::collect
