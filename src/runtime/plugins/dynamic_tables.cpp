#include "runtime/plugins/dynamic_tables.h"

#include <algorithm>

#include "cpu/elf.h"
#include "runtime/loaded_object.h"
#include "runtime/memory.h"

namespace fulcrum::runtime {
namespace {

uint32_t gnu_hash_of(std::string_view name) {
    uint32_t hash = 5381;
    for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
    return hash;
}

dl_phdr_info describe(const link_map& object) {
    const std::span<const Elf64_Phdr> segments = LoadedObject(object, object.l_addr).segments();
    dl_phdr_info module = {};
    module.dlpi_addr = object.l_addr;
    module.dlpi_name = object.l_name;
    module.dlpi_phdr = segments.data();
    module.dlpi_phnum = static_cast<Elf64_Half>(segments.size());
    return module;
}

struct Move {
    uint64_t from;
    uint64_t to;
};

void rebind(const DynamicTables& module, const DynamicTables& library, std::span<const Move> moves) {
    for (const bool of_calls : {true, false}) {
        for (const Elf64_Rela& relocation : module.relocations(of_calls)) {
            const auto type = ELF64_R_TYPE(relocation.r_info);
            const uint64_t place = module.bias() + relocation.r_offset;
            if (!relocates_to_address(type) || place % 8 != 0) continue;
            uint64_t& slot = *reinterpret_cast<uint64_t*>(place);
            if (!library.holds(slot)) continue;
            const auto move = std::ranges::find(moves, slot, &Move::from);
            if (move != moves.end()) module.overwrite(slot, move->to);
        }
    }
}

}  // namespace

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

Elf64_Sym* DynamicTables::symbol(const char* name) const {
    const std::string_view wanted = name;
    const auto is_it = [&](uint32_t index) {
        constexpr uint16_t is_old_version = 0x8000;
        if (versions_ != nullptr && (versions_[index] & is_old_version) != 0) return false;
        return symbols_[index].st_shndx != SHN_UNDEF && wanted == strings_ + symbols_[index].st_name;
    };
    if (gnu_hash_ == nullptr) {
        for (uint32_t index = 1; old_hash_ != nullptr && index < old_hash_[1]; ++index) {
            if (is_it(index)) return &symbols_[index];
        }
        return nullptr;
    }
    const uint32_t bucket_count = gnu_hash_[0];
    const uint32_t first_hashed = gnu_hash_[1];
    const uint32_t* buckets = gnu_hash_ + 4 + 2 * size_t{gnu_hash_[2]};
    const uint32_t* chains = buckets + bucket_count;
    uint32_t index = bucket_count != 0 ? buckets[gnu_hash_of(wanted) % bucket_count] : 0;
    for (bool more = index != 0; more; more = (chains[index++ - first_hashed] & 1) == 0) {
        if (is_it(index)) return &symbols_[index];
    }
    return nullptr;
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
    const uint64_t page = address / page_size * page_size;
    int protection = PROT_READ;
    bool is_sealed = false;
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
            protection |=
                ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
        // The loader rounds both ends of it down.
        if (segment.p_type == PT_GNU_RELRO)
            is_sealed = page + page_size > segment.p_vaddr && page + page_size <= segment.p_vaddr + segment.p_memsz;
    }
    return is_sealed ? protection & ~PROT_WRITE : protection;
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

void redirect(wire::Library library, std::span<const wire::Redirection> functions) {
    const auto tables = DynamicTables::at(library);
    const size_t size = functions.size() * sizeof(Move);
    auto* moves = reinterpret_cast<Move*>(tables ? map_private(size) : nullptr);
    if (moves == nullptr) return;
    size_t count = 0;
    for (const wire::Redirection& function : functions) {
        Elf64_Sym* symbol = tables->symbol(function.name);
        if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
        moves[count] = {tables->bias() + symbol->st_value, reinterpret_cast<uint64_t>(function.wrapper)};
        tables->overwrite(symbol->st_value, moves[count++].to - tables->bias());
    }
    for_each_module([&](const dl_phdr_info& module) {
        rebind(DynamicTables(module), *tables, {moves, count});
        return false;
    });
    raw_syscall(SYS_munmap, moves, size);
}

}  // namespace fulcrum::runtime
