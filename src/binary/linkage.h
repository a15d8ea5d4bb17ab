// Where a call through the PLT or the GOT goes, as far as the file alone can say.
#pragma once

#include <unordered_map>

#include "binary/instruction.h"

namespace fulcrum::binary {

struct Destination {
    uint32_t address = 0;            // In this file, unless another module interposes.
    const char* imported = nullptr;  // The symbol, if another module defines it.
};

class Linkage {
public:
    explicit Linkage(const ElfFile& file);

    bool is_stub(uint64_t address) const { return stubs_.find(address) != nullptr; }

    // Of a call, jump or branch. Empty if only the running program knows.
    Destination destination_of(const Instruction& instruction) const;

    // The symbol of another module that the loader puts in that slot of the GOT, or null.
    const char* imported_into(uint32_t slot) const {
        return slots_.contains(slot) ? slots_.at(slot).imported : nullptr;
    }

    // The addresses in this file that the loader writes into its data.
    const std::vector<uint32_t>& relocated_addresses() const { return relocated_addresses_; }

private:
    void read_relocations(const ElfFile& file, Elf_Scn* section, const GElf_Shdr& header);
    void read_stubs(const ElfFile& file, AddressRange range);

    std::vector<uint32_t> relocated_addresses_;
    RangeIndex<bool> stubs_;
    std::unordered_map<uint32_t, Destination> slots_;
    std::unordered_map<uint32_t, Destination> by_stub_;
};

}  // namespace fulcrum::binary
