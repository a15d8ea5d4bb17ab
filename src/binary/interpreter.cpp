#include "binary/interpreter.h"

#include <cstdlib>

#include "binary/symbol_table.h"

namespace fulcrum::binary {

unsigned python_version_of(const std::string& path) {
    // A program that only embeds Python has code of its own too.
    const auto file = file_name(path).starts_with("python") ? ElfFile::open(path) : nullptr;
    if (!file) return 0;
    if (const auto version = exported_symbol(*file, "Py_Version"))
        return unwind::Cursor(file->segment_at(version->start), version->start).fixed<uint32_t>() >> 16 & 0xff;
    bool has_main = false;
    for_each_symbol(*file, ".dynsym", [&](const GElf_Sym& /*symbol*/, std::string_view name) {
        has_main = has_main || name == "Py_BytesMain" || name == "Py_Main";
    });
    // It is then only a `main` in front of its library.
    const unwind::Bytes strings = file->contents(".dynstr");
    if (!has_main || strings.data == nullptr) return 0;
    constexpr std::string_view stem = "libpython3.";
    const std::string names(reinterpret_cast<const char*>(strings.data), strings.size);
    const size_t at = names.find(stem);
    return at != std::string::npos ? std::strtoul(&names[at + stem.size()], nullptr, 10) : 10;
}

}  // namespace fulcrum::binary
