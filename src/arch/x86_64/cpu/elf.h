// How ELF files name this processor and its relocations.
#pragma once

#include <elf.h>

#include <cstdint>

namespace fulcrum {

constexpr uint16_t elf_machine = EM_X86_64;

// Whether the loader writes a symbol's whole address there.
constexpr bool relocates_to_address(uint64_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

}  // namespace fulcrum
