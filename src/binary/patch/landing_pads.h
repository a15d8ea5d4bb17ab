#pragma once

#include <vector>

#include "binary/elf_file.h"
#include "unwind/eh_frame.h"

namespace fulcrum::binary {

// Where an exception can resume the function of `entry`, from its table in .gcc_except_table.
std::vector<uint64_t> landing_pads(const ElfFile& file, const unwind::FrameEntry& entry);

}  // namespace fulcrum::binary
