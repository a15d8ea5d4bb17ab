// Runs a DWARF line program. libdw sorts all of a unit's rows together, after which those of functions that the linker
// discarded, whose addresses start again from 0, cannot be told from the rest.
#pragma once

#include <vector>

#include "unwind/cursor.h"

namespace fulcrum::binary {

struct LineRow {
    uint64_t address = 0;
    uint32_t file = 1;
    uint32_t line = 1;
    uint32_t column = 0;
    bool begins_statement = false;
    bool ends_sequence = false;
};

// The rows of the code that is in the file, in order of address. `offset` is the program's within `section`.
std::vector<LineRow> run_line_program(const unwind::Bytes& section, uint64_t offset);

}  // namespace fulcrum::binary
