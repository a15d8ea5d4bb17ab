#include "binary/symbol_table.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <cstring>
#include <set>
#include <tuple>

#include "base/short_name.h"
#include "binary/names.h"

namespace fulcrum::binary {
namespace {

struct Candidate {
    AddressRange range;
    const char* name;
    bool local;
    uint64_t section_end;
    bool typed;
    bool weak;
    bool is_resolver;

    // Libraries make their aliases weak, or begin them with an underscore.
    bool is_own_function() const {
        return typed && !is_resolver && range.end != range.start && (is_mangled(name) || (!weak && name[0] != '_'));
    }

    // Among aliases, people know the exported one with the fewest underscores.
    auto obscurity() const {
        return std::tuple(range.end == range.start, local, std::strspn(name, "_"), std::strlen(name));
    }
};

void gather(const ElfFile& file, std::string_view table, std::vector<Candidate>& found) {
    for_each_symbol(file, table, [&](const GElf_Sym& symbol, const char* name) {
        const unsigned type = GELF_ST_TYPE(symbol.st_info);
        const bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        // Assembly often leaves out a function's type and size.
        if (type != STT_FUNC && type != STT_GNU_IFUNC && (type != STT_NOTYPE || local)) return;
        GElf_Shdr home = {};
        if (gelf_getshdr(elf_getscn(file.handle(), symbol.st_shndx), &home) == nullptr ||
            (home.sh_flags & SHF_EXECINSTR) == 0)
            return;
        found.push_back({{symbol.st_value, symbol.st_value + symbol.st_size},
                         name,
                         local,
                         home.sh_addr + home.sh_size,
                         type != STT_NOTYPE,
                         GELF_ST_BIND(symbol.st_info) == STB_WEAK,
                         type == STT_GNU_IFUNC});
    });
}

}  // namespace

void for_each_symbol(const ElfFile& file, std::string_view table,
                     const std::function<void(const GElf_Sym&, const char*)>& visit) {
    Elf_Scn* section = file.section(table);
    GElf_Shdr header = {};
    Elf_Data* data = gelf_getshdr(section, &header) != nullptr ? elf_getdata(section, nullptr) : nullptr;
    GElf_Sym symbol = {};
    for (int i = 0; data != nullptr && gelf_getsym(data, i, &symbol) != nullptr; ++i) {
        const char* name = elf_strptr(file.handle(), header.sh_link, symbol.st_name);
        if (name != nullptr && *name != '\0') visit(symbol, name);
    }
}

SymbolTable::SymbolTable(const ElfFile& file, const ElfFile* debug_file) {
    const ElfFile& fullest = debug_file != nullptr && file.section(".symtab") == nullptr ? *debug_file : file;
    has_local_symbols_ = fullest.section(".symtab") != nullptr;
    std::vector<Candidate> found;
    gather(fullest, ".symtab", found);
    gather(file, ".dynsym", found);
    std::sort(found.begin(), found.end(), [](const Candidate& a, const Candidate& b) {
        return a.range.start != b.range.start ? a.range.start < b.range.start : a.obscurity() < b.obscurity();
    });
    for (const Candidate& one : found) {
        if (one.is_resolver) resolvers_.push_back(one.range.start);
    }
    // Of a library's exported names, many are aliases by design.
    const bool may_be_folded = file.section(".symtab") != nullptr || file.is_program();
    for (size_t first = 0, next = 1; may_be_folded && next < found.size(); ++next) {
        if (found[next].range.start != found[first].range.start || !found[first].is_own_function()) first = next;
        if (first == next || !found[next].is_own_function() || std::strcmp(found[first].name, found[next].name) == 0)
            continue;
        std::vector<const char*>& twins = twins_[found[first].range.start];
        if (twins.empty()) twins.push_back(found[first].name);
        twins.push_back(found[next].name);
    }
    const auto same_start = [](const Candidate& a, const Candidate& b) { return a.range.start == b.range.start; };
    found.erase(std::unique(found.begin(), found.end(), same_start), found.end());
    for (size_t i = 0; i < found.size(); ++i) {
        AddressRange range = found[i].range;
        if (found[i].typed && range.end != range.start) sized_functions_.push_back(range);
        // In a stripped file, the next symbol may be many nameless functions away.
        if (range.end == range.start && has_local_symbols_) {
            range.end = std::min(found[i].section_end, i + 1 < found.size() ? found[i + 1].range.start : UINT64_MAX);
        }
        index_.add(range, found[i].name);
    }
}

std::span<const char* const> SymbolTable::twins_at(uint64_t start) const {
    const auto found = twins_.find(start);
    return found != twins_.end() ? std::span(found->second) : std::span<const char* const>();
}

std::string SymbolTable::folded_name(uint64_t start) const {
    constexpr size_t most_named = 4;
    std::set<std::string> names;
    for (const char* twin : twins_at(start)) names.insert(source_name(twin));
    // Constructors have two symbols for one name.
    if (names.size() < 2) return "";
    std::vector<std::string> kept(names.begin(), names.end());
    if (kept.size() > most_named) {
        kept.resize(most_named);
        kept.back() = fmt::format("{} more", names.size() - most_named + 1);
    }
    return within_limit(fmt::to_string(fmt::join(kept, between_twins)));
}

std::string variable_at(const ElfFile& file, uint64_t address) {
    std::string found;
    for_each_symbol(file, file.section(".symtab") != nullptr ? ".symtab" : ".dynsym",
                    [&](const GElf_Sym& symbol, const char* name) {
                        const uint64_t offset = address - symbol.st_value;
                        if (found.empty() && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && offset < symbol.st_size)
                            found = source_name(name) + (offset != 0 ? fmt::format("+{}", offset) : "");
                    });
    return found;
}

std::optional<AddressRange> exported_symbol(const ElfFile& file, std::string_view name) {
    std::optional<AddressRange> found;
    for_each_symbol(file, ".dynsym", [&](const GElf_Sym& symbol, const char* own) {
        if (!found && symbol.st_shndx != SHN_UNDEF && own == name)
            found = {symbol.st_value, symbol.st_value + symbol.st_size};
    });
    return found;
}

}  // namespace fulcrum::binary
