// What the runtime does so that the code of a JVM or of Node.js can be walked and named.
#pragma once

#include "unwind/hotspot.h"
#include "wire/plugins/host.h"

namespace fulcrum::runtime {

// Null until a JVM has been adopted.
const unwind::Hotspot* adopted_hotspot();
void adopt_hotspot(wire::Library library);

// Before `main`, with its arguments.
void ask_node_for_map(char** words);

}  // namespace fulcrum::runtime
