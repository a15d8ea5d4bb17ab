#include "binary/variables.h"

#include <fmt/core.h>

#include "binary/names.h"

namespace fulcrum::binary {

std::string variable_at(const ElfFile& file, uint64_t address) {
    Elf_Scn* table = file.section(file.section(".symtab") != nullptr ? ".symtab" : ".dynsym");
    GElf_Shdr header = {};
    Elf_Data* data = gelf_getshdr(table, &header) != nullptr ? elf_getdata(table, nullptr) : nullptr;
    GElf_Sym symbol = {};
    for (int i = 0; data != nullptr && gelf_getsym(data, i, &symbol) != nullptr; ++i) {
        const uint64_t offset = address - symbol.st_value;
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || offset >= symbol.st_size) continue;
        const char* name = elf_strptr(file.handle(), header.sh_link, symbol.st_name);
        if (name != nullptr) return source_name(name) + (offset != 0 ? fmt::format("+{}", offset) : "");
    }
    return "";
}

}  // namespace fulcrum::binary
