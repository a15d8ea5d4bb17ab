// Prepares a file's debug sections for libdw, which would inflate every one of them and cannot read zstd.
#pragma once

#include "binary/elf_file.h"

namespace fulcrum::binary {

class DebugSections {
public:
    // Must outlive every libdw handle on `file`.
    explicit DebugSections(const ElfFile& file);

private:
    std::vector<std::vector<char>> inflated_;
};

}  // namespace fulcrum::binary
