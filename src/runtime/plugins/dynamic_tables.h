// A loaded module's symbols and relocations, where the loader keeps them.
#pragma once

#include <link.h>
#include <sys/mman.h>

#include <optional>
#include <span>

#include "runtime/memory.h"
#include "runtime/process.h"
#include "wire/basics.h"
#include "wire/plugins/host.h"
#include "wire/syscall.h"

namespace fulcrum::runtime {

class DynamicTables {
public:
    explicit DynamicTables(const dl_phdr_info& module);
    explicit DynamicTables(const link_map& object);
    static std::optional<DynamicTables> at(const void* address);

    const char* path() const { return path_; }
    bool holds(uint64_t address) const;
    // Null unless the module defines it.
    Elf64_Sym* symbol(const char* name) const;
    void* address_of(const char* name) const;
    bool has_text(std::string_view text) const;
    // All that it defines, or with a name each version of that.
    template <class Visit>
    void for_each_symbol(const char* name, Visit visit) const {
        const auto [first, end] = candidates_for(name);
        for (Elf64_Sym& symbol : std::span(symbols_ + first, end - first)) {
            if (symbol.st_shndx != SHN_UNDEF && (name == nullptr || std::string_view(name) == name_of(symbol)))
                visit(symbol);
        }
    }
    const char* name_of(const Elf64_Sym& symbol) const { return strings_ + symbol.st_name; }
    std::span<const Elf64_Phdr> segments() const { return segments_; }

    uint64_t bias() const { return bias_; }
    std::span<const Elf64_Rela> relocations(bool of_calls) const { return of_calls ? calls_ : others_; }
    // The segments that were writable while the loader relocated it.
    template <class Visit>
    void for_each_data_word(Visit visit) const {
        for (const Elf64_Phdr& segment : segments_) {
            if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
            auto* first = reinterpret_cast<uint64_t*>((bias_ + segment.p_vaddr + 7) / 8 * 8);
            for (uint64_t& word : std::span(first, segment.p_filesz / 8)) visit(word);
        }
    }
    // Whatever the page's protection.
    void overwrite(uint64_t& word, uint64_t value) const {
        while_writable(word, [&] { __atomic_store_n(&word, value, __ATOMIC_RELEASE); });
    }
    // Calls `change` with the page of `word` open to writing, if that can be had.
    template <class Change>
    void while_writable(const uint64_t& word, Change change) const {
        const uint64_t page = reinterpret_cast<uint64_t>(&word) / page_size() * page_size();
        if (is_writable(reinterpret_cast<uint64_t>(&word))) return change();
        const int protection = protection_of(word);
        if (raw_syscall(SYS_mprotect, page, page_size(), protection | PROT_WRITE) != 0) return;
        change();
        raw_syscall(SYS_mprotect, page, page_size(), protection);
    }

private:
    // Of a page that cannot be written to.
    int protection_of(const uint64_t& word) const;
    // A range of indexes.
    std::pair<uint32_t, uint32_t> candidates_for(const char* name) const;

    const char* path_;
    uint64_t bias_;
    std::span<const Elf64_Phdr> segments_;
    Elf64_Sym* symbols_ = nullptr;
    const char* strings_ = nullptr;
    const uint16_t* versions_ = nullptr;
    const uint32_t* gnu_hash_ = nullptr;
    const uint32_t* old_hash_ = nullptr;
    std::span<const Elf64_Rela> calls_;
    std::span<const Elf64_Rela> others_;
};

dl_phdr_info describe(const link_map& object);

// `visit` returns whether to stop. It runs under a lock of the loader's, unless a gathered thread may have that.
template <class Visit>
void for_each_module(Visit visit) {
    if (process.is_gathered) {
        for (const link_map* object = _r_debug.r_map; object != nullptr && !visit(describe(*object));)
            object = object->l_next;
        return;
    }
    dl_iterate_phdr(
        [](dl_phdr_info* module, size_t, void* data) { return (*static_cast<Visit*>(data))(*module) ? 1 : 0; }, &visit);
}

// A variable that the program has copied is in use there, and not in its library. Open MPI 6 keeps its variables in a
// second library.
void* find_symbol(wire::Library library, const char* name);

}  // namespace fulcrum::runtime
