#include "binary/linkage.h"

#include "cpu/elf.h"

namespace fulcrum::binary {

Linkage::Linkage(const ElfFile& file) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(file.handle(), section)) != nullptr;) {
        GElf_Shdr header = {};
        if (gelf_getshdr(section, &header) != nullptr && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC) != 0)
            read_relocations(file, section, header);
    }
    for (const AddressRange& range : file.stub_sections()) {
        stubs_.add(range, true);
        read_stubs(file, range);
    }
    stubs_.sort();
}

void Linkage::read_relocations(const ElfFile& file, Elf_Scn* section, const GElf_Shdr& header) {
    GElf_Shdr table = {};

    Elf_Scn* symbol_section = elf_getscn(file.handle(), header.sh_link);
    gelf_getshdr(symbol_section, &table);
    const AddressRange got = file.range_of(".got");
    Elf_Data* symbols = elf_getdata(symbol_section, nullptr);
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Rela entry = {};
    for (int i = 0; gelf_getrela(data, i, &entry) != nullptr; ++i) {
        const auto slot = static_cast<uint32_t>(entry.r_offset);
        const auto type = GELF_R_TYPE(entry.r_info);
        if (type == relative_relocation) relocated_addresses_.push_back(static_cast<uint32_t>(entry.r_addend));
        // Rust calls even its own functions through the GOT.
        if (type == relative_relocation && got.holds(entry.r_offset))
            slots_[slot] = {static_cast<uint32_t>(entry.r_addend), nullptr};
        GElf_Sym symbol = {};
        if (!fills_slot(type) || gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol) == nullptr)
            continue;
        if (symbol.st_shndx == SHN_UNDEF) {
            slots_[slot] = {0, elf_strptr(file.handle(), table.sh_link, symbol.st_name)};
        } else if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
            slots_[slot] = {static_cast<uint32_t>(symbol.st_value), nullptr};
        }
    }
}

// Whatever the linker, a stub is a jump through its slot, after a few instructions that prepare it.
void Linkage::read_stubs(const ElfFile& file, AddressRange range) {
    std::vector<Instruction> code;
    decode(file, range, code);
    uint32_t start = 0;
    for (const Instruction& instruction : code) {
        if (start == 0 && !instruction.is_filler()) start = instruction.address;
        if (instruction.flow == Flow::indirect_jump && slots_.contains(instruction.target))
            by_stub_[start] = slots_.at(instruction.target);
        if (instruction.ends_flow()) start = 0;
    }
}

Destination Linkage::destination_of(const Instruction& instruction) const {
    if (instruction.field == 0) return {};
    const bool through_slot = instruction.flow == Flow::indirect_call || instruction.flow == Flow::indirect_jump;
    if (!through_slot && !is_stub(instruction.target)) return {instruction.target, nullptr};
    const auto& table = through_slot ? slots_ : by_stub_;
    const auto found = table.find(instruction.target);
    return found != table.end() ? found->second : Destination{};
}

}  // namespace fulcrum::binary
