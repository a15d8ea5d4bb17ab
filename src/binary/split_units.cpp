// The package's index is in DWARF 5, section 7.3.5. GNU's version 2 of it, for DWARF 4, numbers these sections alike.
#include "binary/split_units.h"

#include <dwarf.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include "binary/die_walk.h"
#include "cpu/elf.h"

namespace fulcrum::binary {
namespace {

using NamedSections = std::map<std::string, std::string>;

constexpr std::array<std::pair<uint32_t, const char*>, 5> indexed_sections = {
    {{DW_SECT_INFO, ".debug_info.dwo"},
     {DW_SECT_ABBREV, ".debug_abbrev.dwo"},
     {DW_SECT_LINE, ".debug_line.dwo"},
     {DW_SECT_STR_OFFSETS, ".debug_str_offsets.dwo"},
     {DW_SECT_RNGLISTS, ".debug_rnglists.dwo"}}};

template <class... Values>
std::string packed(const Values&... values) {
    std::string bytes;
    (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
    return bytes;
}

std::string_view text_of(const unwind::Bytes& bytes) { return {reinterpret_cast<const char*>(bytes.data), bytes.size}; }

unwind::Bytes inflated(const ElfFile& file, const char* name) {
    if (Elf_Scn* section = file.section(name)) elf_compress(section, 0, 0);
    return file.contents(name);
}

std::string elf_with(const NamedSections& sections) {
    std::string image(sizeof(Elf64_Ehdr), '\0');
    std::string names(1, '\0');
    std::string table = packed(Elf64_Shdr{});
    const auto add = [&](const std::string& name, const std::string& bytes, Elf64_Word type) {
        const auto name_at = static_cast<Elf64_Word>(names.size());
        // The table of names holds its own, so `bytes` may grow here.
        names += name + '\0';
        table += packed(Elf64_Shdr{name_at, type, 0, 0, image.size(), bytes.size(), 0, 0, 1, 0});
        image += bytes;
    };
    for (const auto& [name, bytes] : sections) add(name, bytes, SHT_PROGBITS);
    add(".shstrtab", names, SHT_STRTAB);
    image.resize((image.size() + 7) / 8 * 8);
    const auto count = static_cast<Elf64_Half>(sections.size() + 2);
    const Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                               ET_DYN,
                               elf_machine,
                               EV_CURRENT,
                               0,
                               0,
                               image.size(),
                               0,
                               sizeof header,
                               0,
                               0,
                               sizeof(Elf64_Shdr),
                               count,
                               static_cast<Elf64_Half>(count - 1)};
    return image.replace(0, sizeof header, packed(header)) + table;
}

// A package's strings are those of all its units, so only this one's are copied.
void take_strings(NamedSections& sections, std::string_view all, bool has_header) {
    std::string& offsets = sections[".debug_str_offsets.dwo"];
    std::string& strings = sections[".debug_str.dwo"];
    for (size_t at = has_header ? 8 : 0; at + sizeof(uint32_t) <= offsets.size(); at += sizeof(uint32_t)) {
        uint32_t offset = 0;
        std::memcpy(&offset, &offsets[at], sizeof offset);
        offsets.replace(at, sizeof offset, packed(static_cast<uint32_t>(strings.size())));
        const std::string_view rest = all.substr(std::min<size_t>(offset, all.size()));
        strings.append(rest.substr(0, rest.find('\0'))).push_back('\0');
    }
}

NamedSections sections_in_package(const ElfFile& package, uint64_t id) {
    const unwind::Bytes index = inflated(package, ".debug_cu_index");
    const auto word_at = [&](uint64_t offset) { return unwind::Cursor(index, offset).fixed<uint32_t>(); };
    const uint64_t columns = word_at(4);
    const uint64_t units = word_at(8);
    const uint64_t slots = word_at(12);
    uint64_t row = 0;
    if (slots > index.size || columns > index.size) return {};
    for (uint64_t tries = 0, slot = id; tries < slots && row == 0; ++tries, slot += id >> 32 | 1) {
        if (unwind::Cursor(index, 16 + slot % slots * 8).fixed<uint64_t>() == id)
            row = word_at(16 + slots * 8 + slot % slots * 4);
    }
    NamedSections sections;
    const bool is_dwarf_5 = word_at(0) != 2;
    for (uint64_t column = 0; row != 0 && column < columns; ++column) {
        const auto cell = [&](uint64_t in_row) { return word_at(16 + slots * 12 + (in_row * columns + column) * 4); };
        for (const auto& [number, name] : indexed_sections) {
            if (cell(0) == number && (is_dwarf_5 || number != DW_SECT_RNGLISTS))
                sections[name] = text_of(unwind::Cursor(inflated(package, name), cell(row)).take(cell(units + row)));
        }
    }
    if (row != 0) take_strings(sections, text_of(inflated(package, ".debug_str.dwo")), is_dwarf_5);
    return sections;
}

NamedSections sections_in_object(const std::string& path) {
    const auto object = ElfFile::open(path);
    if (!object || object->section(".debug_info.dwo") == nullptr) return {};
    const DebugSections prepared(*object);
    NamedSections sections = {{".debug_str.dwo", std::string(text_of(inflated(*object, ".debug_str.dwo")))}};
    for (const auto& [number, name] : indexed_sections) sections[name] = text_of(inflated(*object, name));
    return sections;
}

// One unit, with only what leads to the split one and to its addresses.
NamedSections skeleton_sections(Dwarf_Die skeleton, uint64_t id, const std::string& dwo_path) {
    Dwarf_Half version = 0;
    dwarf_cu_info(skeleton.cu, &version, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    const bool is_gnu = version < 5;
    const auto offset_in = [&](unsigned name) {
        Dwarf_Attribute attribute;
        return static_cast<uint32_t>(number_of(dwarf_attr(&skeleton, name, &attribute), 0));
    };
    Dwarf_Addr base = 0;
    dwarf_lowpc(&skeleton, &base);
    std::string abbreviation =
        packed<uint8_t, uint8_t, uint8_t>(1, is_gnu ? DW_TAG_compile_unit : DW_TAG_skeleton_unit, 0);
    std::string unit = is_gnu ? packed(version, uint32_t{0}, uint8_t{8})
                              : packed(version, uint8_t{DW_UT_skeleton}, uint8_t{8}, uint32_t{0}, id);
    unit += '\1';
    const auto add = [&](unsigned name, uint8_t form, const std::string& value) {
        // As LEB128.
        abbreviation += packed<uint8_t, uint8_t>(name | 0x80, name >> 7) + packed(form);
        unit += value;
    };
    const unsigned address_base = is_gnu ? DW_AT_GNU_addr_base : DW_AT_addr_base;
    add(is_gnu ? DW_AT_GNU_dwo_name : DW_AT_dwo_name, DW_FORM_string, dwo_path + '\0');
    add(DW_AT_low_pc, DW_FORM_addr, packed(base));
    add(address_base, DW_FORM_sec_offset, packed(offset_in(address_base)));
    if (is_gnu) add(DW_AT_GNU_dwo_id, DW_FORM_data8, packed(id));
    if (is_gnu) add(DW_AT_GNU_ranges_base, DW_FORM_sec_offset, packed(offset_in(DW_AT_GNU_ranges_base)));
    return {{".debug_abbrev", abbreviation + std::string(3, '\0')},
            {".debug_info", packed(static_cast<uint32_t>(unit.size())) + unit},
            {".debug_addr", " "},
            {".debug_ranges", " "}};
}

}  // namespace

void SplitUnits::link(Unit& unit, Dwarf_Die skeleton, uint64_t id, const std::string& dwo) const {
    const Descriptor memory(memfd_create("dwo", MFD_CLOEXEC));
    if (write(memory.get(), dwo.data(), dwo.size()) != std::ssize(dwo)) return;
    unit.skeleton = elf_with(skeleton_sections(skeleton, id, fmt::format("/proc/self/fd/{}", memory.get())));
    unit.elf.reset(elf_memory(unit.skeleton.data(), unit.skeleton.size()));
    // The sections come in order of name. These two are the real file's own, and too large to copy for each unit.
    for (const auto& [number, name] : {std::pair(2, ".debug_addr"), {4, ".debug_ranges"}}) {
        const unwind::Bytes real = file_.contents(name);
        Elf_Data* data = elf_getdata(elf_getscn(unit.elf.get(), number), nullptr);
        if (data != nullptr && real.size != 0) {
            data->d_buf = const_cast<uint8_t*>(real.data);
            data->d_size = real.size;
        }
    }
    unit.dwarf.reset(dwarf_begin_elf(unit.elf.get(), DWARF_C_READ, nullptr));
    Dwarf_CU* first = nullptr;
    Dwarf_Die split = {};
    if (dwarf_get_units(unit.dwarf.get(), nullptr, &first, nullptr, nullptr, nullptr, &split) == 0 &&
        split.cu != nullptr)
        unit.tree = split;
}

std::optional<Dwarf_Die> SplitUnits::find(Dwarf_Die skeleton, const std::string& object_path) {
    uint64_t id = 0;
    dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
    const auto [entry, added] = units_.try_emplace(id);
    if (!added) return entry->second.tree;
    if (!package_path_.empty()) package_ = ElfFile::open(std::exchange(package_path_, ""));
    if (package_ && !package_sections_) package_sections_.emplace(*package_);
    NamedSections sections = package_ ? sections_in_package(*package_, id) : NamedSections();
    if (sections.empty()) sections = sections_in_object(object_path);
    if (!sections.empty()) link(entry->second, skeleton, id, elf_with(sections));
    return entry->second.tree;
}

}  // namespace fulcrum::binary
