#pragma once

#include "binary/elf_file.h"

namespace fulcrum::binary {

// The variable that holds `address`, with the offset into it if there is one, or "". Searches every symbol.
std::string variable_at(const ElfFile& file, uint64_t address);

}  // namespace fulcrum::binary
