// The function that fulcrum.h looks up for regions, annotations, counters, marks, start and stop.
#pragma once

namespace fulcrum::runtime {

using TakeNote = void (*)(int kind, const char* name, const void* value);

// Null if the run has no use for them.
TakeNote taker_of_notes();

}  // namespace fulcrum::runtime
