#pragma once

#include "present/page.h"

namespace fulcrum::cli {

// Writes what this machine allows, what each limit costs, and the command that lifts it.
// Returns false if fulcrum cannot record at all.
bool examine_machine(present::Page& page);

}  // namespace fulcrum::cli
