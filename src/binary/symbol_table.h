#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "binary/elf_file.h"
#include "binary/place.h"

namespace fulcrum::binary {

// The functions in .symtab and .dynsym of a file and of its debug file. Names point into those files.
class SymbolTable {
public:
    using Symbol = RangeIndex<const char*>::Entry;

    SymbolTable(const ElfFile& file, const ElfFile* debug_file);

    const Symbol* find(uint64_t address) const { return index_.find(address); }
    // All of the names of the function that begins there, if a linker folded several into it. Otherwise "".
    std::string folded_name(uint64_t start) const;
    std::span<const char* const> twins_at(uint64_t start) const;
    bool has_local_symbols() const { return has_local_symbols_; }

    // Those whose symbols say that they are functions, and how long.
    const std::vector<AddressRange>& sized_functions() const { return sized_functions_; }

    // Where the resolvers of indirect functions (ifunc) begin.
    const std::vector<uint64_t>& resolvers() const { return resolvers_; }

private:
    RangeIndex<const char*> index_;
    std::vector<AddressRange> sized_functions_;
    std::vector<uint64_t> resolvers_;
    std::unordered_map<uint64_t, std::vector<const char*>> twins_;
    bool has_local_symbols_ = false;
};

// Those of ".symtab" or ".dynsym" that have a name.
void for_each_symbol(const ElfFile& file, std::string_view table,
                     const std::function<void(const GElf_Sym&, const char* name)>& visit);

// The variable that holds `address`, with the offset into it if there is one, or "". Searches every symbol.
std::string variable_at(const ElfFile& file, uint64_t address);

// The bytes of a symbol that the file exports. Searches every one.
std::optional<AddressRange> exported_symbol(const ElfFile& file, std::string_view name);

}  // namespace fulcrum::binary
