#include "binary/debug_sections.h"

#include <zstd.h>

#include <algorithm>
#include <array>

namespace fulcrum::binary {
namespace {

constexpr Elf64_Word compressed_by_zstd = 2;  // ELFCOMPRESS_ZSTD, which older elf.h lacks.

// Locations of variables and the like: often a third of the whole, and of no use to a profile.
constexpr std::array<std::string_view, 9> unused = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                                    ".debug_macinfo", ".debug_pubnames", ".debug_pubtypes",
                                                    ".debug_aranges", ".debug_frame",    ".debug_names"};

}  // namespace

// These changes are to libelf's view in memory. The file is mapped read-only.
DebugSections::DebugSections(const ElfFile& file) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(file.handle(), section)) != nullptr;) {
        GElf_Shdr header = {};
        GElf_Chdr compression = {};
        if (gelf_getshdr(section, &header) == nullptr || gelf_getchdr(section, &compression) == nullptr) continue;
        if (std::find(unused.begin(), unused.end(), file.name_of(section)) != unused.end()) {
            header.sh_type = SHT_NOBITS;
        } else if (compression.ch_type == compressed_by_zstd) {
            Elf_Data* data = elf_getdata(section, nullptr);
            constexpr size_t largest_ratio = 1000;
            if (compression.ch_size / largest_ratio > data->d_size) continue;
            std::vector<char>& plain = inflated_.emplace_back(compression.ch_size);
            const char* frames = static_cast<const char*>(data->d_buf) + sizeof(Elf64_Chdr);
            if (ZSTD_decompress(plain.data(), plain.size(), frames, data->d_size - sizeof(Elf64_Chdr)) != plain.size())
                continue;
            *data = {plain.data(), ELF_T_BYTE, data->d_version, plain.size(), 0, 1};
            header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
            header.sh_size = plain.size();
        }
        gelf_update_shdr(section, &header);
    }
}

}  // namespace fulcrum::binary
