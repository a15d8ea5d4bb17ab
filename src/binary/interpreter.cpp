#include "binary/interpreter.h"

#include <cstdlib>

#include "binary/elf_file.h"

namespace fulcrum::binary {

unsigned python_version_of(const std::string& path) {
    // A program that only embeds Python has code of its own too.
    const auto file = file_name(path).starts_with("python") ? ElfFile::open(path) : nullptr;
    Elf_Scn* table = file ? file->section(".dynsym") : nullptr;
    GElf_Shdr header = {};
    if (table == nullptr || gelf_getshdr(table, &header) == nullptr) return 0;
    bool has_main = false;
    GElf_Sym symbol = {};
    for (int i = 0; gelf_getsym(elf_getdata(table, nullptr), i, &symbol) != nullptr; ++i) {
        const char* found = elf_strptr(file->handle(), header.sh_link, symbol.st_name);
        const std::string_view name = found != nullptr ? found : "";
        if (name == "Py_Version" && symbol.st_shndx != SHN_UNDEF)
            return unwind::Cursor(file->segment_at(symbol.st_value), symbol.st_value).fixed<uint32_t>() >> 16 & 0xff;
        has_main = has_main || name == "Py_BytesMain" || name == "Py_Main";
    }
    // It is then only a `main` in front of its library.
    const Elf_Data* strings = elf_getdata(elf_getscn(file->handle(), header.sh_link), nullptr);
    if (!has_main || strings == nullptr || strings->d_buf == nullptr) return 0;
    constexpr std::string_view stem = "libpython3.";
    const std::string names(static_cast<const char*>(strings->d_buf), strings->d_size);
    const size_t at = names.find(stem);
    return at != std::string::npos ? std::strtoul(&names[at + stem.size()], nullptr, 10) : 10;
}

}  // namespace fulcrum::binary
