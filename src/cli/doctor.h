#pragma once

#include "present/formats/text_writer.h"

namespace fulcrum::cli {

// Writes what this machine allows, what each limit costs, and the command that lifts it.
// Returns false if fulcrum cannot record at all.
bool examine_machine(present::TextWriter& out);

}  // namespace fulcrum::cli
