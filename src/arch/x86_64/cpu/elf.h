// How ELF files name this processor and its relocations.
#pragma once

#include <elf.h>

#include <cstdint>

namespace fulcrum {

constexpr uint16_t elf_machine = EM_X86_64;

constexpr uint32_t relative_relocation = R_X86_64_RELATIVE;

// Whether the loader writes a symbol's whole address there: in the GOT, or anywhere.
constexpr bool fills_slot(uint64_t type) { return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT; }
constexpr bool relocates_to_address(uint64_t type) { return fills_slot(type) || type == R_X86_64_64; }

// The version of the symbols that glibc had from the start here.
constexpr const char* first_glibc = "GLIBC_2.2.5";

}  // namespace fulcrum
