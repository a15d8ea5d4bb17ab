#include "runtime/plugins/dynamic_tables.h"

#include <algorithm>

#include "runtime/loaded_object.h"
#include "runtime/memory.h"

namespace fulcrum::runtime {
namespace {

uint32_t gnu_hash_of(std::string_view name) {
    uint32_t hash = 5381;
    for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
    return hash;
}

}  // namespace

dl_phdr_info describe(const link_map& object) {
    const std::span<const Elf64_Phdr> segments = LoadedObject(object, object.l_addr).segments();
    dl_phdr_info module = {};
    module.dlpi_addr = object.l_addr;
    module.dlpi_name = object.l_name;
    module.dlpi_phdr = segments.data();
    module.dlpi_phnum = static_cast<Elf64_Half>(segments.size());
    return module;
}

DynamicTables::DynamicTables(const dl_phdr_info& module)
    : path_(module.dlpi_name), bias_(module.dlpi_addr), segments_(module.dlpi_phdr, module.dlpi_phnum) {
    const auto dynamic = std::ranges::find(segments_, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments_.end()) return;
    const auto entry_of = [&](int64_t tag) -> uint64_t {
        const auto* entry = reinterpret_cast<const Elf64_Dyn*>(bias_ + dynamic->p_vaddr);
        while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
        return entry->d_tag == tag ? entry->d_un.d_val : 0;
    };
    // The loader adds the bias only where it may write.
    const auto table_of = [&](int64_t tag) {
        const uint64_t value = entry_of(tag);
        return reinterpret_cast<void*>(value == 0 || (dynamic->p_flags & PF_W) != 0 ? value : bias_ + value);
    };
    symbols_ = static_cast<Elf64_Sym*>(table_of(DT_SYMTAB));
    strings_ = static_cast<const char*>(table_of(DT_STRTAB));
    versions_ = static_cast<const uint16_t*>(table_of(DT_VERSYM));
    gnu_hash_ = static_cast<const uint32_t*>(table_of(DT_GNU_HASH));
    old_hash_ = static_cast<const uint32_t*>(table_of(DT_HASH));
    calls_ = {static_cast<const Elf64_Rela*>(table_of(DT_JMPREL)), entry_of(DT_PLTRELSZ) / sizeof(Elf64_Rela)};
    others_ = {static_cast<const Elf64_Rela*>(table_of(DT_RELA)), entry_of(DT_RELASZ) / sizeof(Elf64_Rela)};
}

DynamicTables::DynamicTables(const link_map& object) : DynamicTables(describe(object)) {}

std::optional<DynamicTables> DynamicTables::at(const void* address) {
    std::optional<DynamicTables> found;
    for_each_module([&](const dl_phdr_info& module) {
        if (const DynamicTables tables(module); tables.holds(reinterpret_cast<uint64_t>(address))) found = tables;
        return found.has_value();
    });
    return found;
}

bool DynamicTables::holds(uint64_t address) const {
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
        return segment.p_type == PT_LOAD && address - bias_ - segment.p_vaddr < segment.p_memsz;
    });
}

std::pair<uint32_t, uint32_t> DynamicTables::candidates_for(const char* name) const {
    if (gnu_hash_ == nullptr) return {0, old_hash_ != nullptr ? old_hash_[1] : 0};
    const uint32_t first_hashed = gnu_hash_[1];
    const std::span buckets(gnu_hash_ + 4 + 2 * size_t{gnu_hash_[2]}, gnu_hash_[0]);
    if (buckets.empty()) return {};
    const uint32_t start = name != nullptr ? buckets[gnu_hash_of(name) % buckets.size()] : std::ranges::max(buckets);
    if (start == 0) return {};
    // The chains follow the buckets, and the last of each is odd.
    uint32_t last = start;
    while ((buckets.data()[buckets.size() + last - first_hashed] & 1) == 0) ++last;
    return {name != nullptr ? start : first_hashed, last + 1};
}

Elf64_Sym* DynamicTables::symbol(const char* name) const {
    constexpr uint16_t is_old_version = 0x8000;
    Elf64_Sym* found = nullptr;
    for_each_symbol(name, [&](Elf64_Sym& one) {
        if (found == nullptr && (versions_ == nullptr || (versions_[&one - symbols_] & is_old_version) == 0))
            found = &one;
    });
    return found;
}

void* DynamicTables::address_of(const char* name) const {
    const Elf64_Sym* found = symbol(name);
    return found != nullptr ? reinterpret_cast<void*>(bias_ + found->st_value) : nullptr;
}

bool DynamicTables::has_text(std::string_view text) const {
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
        const std::string_view bytes(reinterpret_cast<const char*>(bias_ + segment.p_vaddr), segment.p_filesz);
        return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
               std::search(bytes.begin(), bytes.end(), text.begin(), text.end()) != bytes.end();
    });
}

int DynamicTables::protection_of(const uint64_t& word) const {
    const uint64_t address = reinterpret_cast<uint64_t>(&word) - bias_;
    const bool is_code = std::ranges::any_of(segments_, [=](const Elf64_Phdr& segment) {
        return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz &&
               (segment.p_flags & PF_X) != 0;
    });
    return PROT_READ | (is_code ? PROT_EXEC : 0);
}

void* find_symbol(wire::Library library, const char* name) {
    const auto tables = DynamicTables::at(library);
    const Elf64_Sym* symbol = tables ? tables->symbol(name) : nullptr;
    if (!tables || (symbol == nullptr && !std::string_view(name).starts_with("ompi_"))) return nullptr;
    void* copy = nullptr;
    if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT) {
        for_each_module([&](const dl_phdr_info& module) {
            copy = DynamicTables(module).address_of(name);
            return symbol != nullptr || copy != nullptr;
        });
    }
    return copy != nullptr ? copy : tables->address_of(name);
}

}  // namespace fulcrum::runtime
