// How ELF files name this processor and its relocations.
#pragma once

#include <elf.h>

#include <cstdint>

namespace fulcrum {

constexpr uint16_t elf_machine = EM_AARCH64;

constexpr uint32_t relative_relocation = R_AARCH64_RELATIVE;

// Whether the loader writes a symbol's whole address there: in the GOT, or anywhere.
constexpr bool fills_slot(uint64_t type) { return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT; }
constexpr bool relocates_to_address(uint64_t type) { return fills_slot(type) || type == R_AARCH64_ABS64; }

// The version of the symbols that glibc had from the start here.
constexpr const char* first_glibc = "GLIBC_2.17";

}  // namespace fulcrum
