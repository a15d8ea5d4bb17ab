#include "runtime/wrap/wrapper.h"

#include <dlfcn.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "runtime/plugins/dynamic_tables.h"
#include "runtime/plugins/redirection.h"

// The linker marks the ends of the section in which FULCRUM_NEXT puts each symbol.
extern fulcrum::runtime::NextSymbol first_next_symbol[] asm("__start_fulcrum_next");
extern fulcrum::runtime::NextSymbol end_of_next_symbols[] asm("__stop_fulcrum_next");

namespace fulcrum::runtime {

LookUp next_dlsym() {
    static constinit std::atomic<LookUp> next = nullptr;
    if (const LookUp known = next.load(std::memory_order_relaxed)) return known;
    const auto of_libc = reinterpret_cast<LookUp>(dlvsym(RTLD_NEXT, "dlsym", first_glibc));
    return next = reinterpret_cast<LookUp>(of_libc(RTLD_NEXT, "dlsym"));
}

long missing_function() {
    errno = ENOSYS;
    return -1;
}

static bool is_in_libc(void* address) {
    const auto landmark = reinterpret_cast<uint64_t>(next_dlsym()(RTLD_NEXT, "gnu_get_libc_version"));
    for (const link_map* object = _r_debug.r_map; object != nullptr; object = object->l_next) {
        if (const DynamicTables tables(*object); tables.holds(landmark))
            return tables.holds(reinterpret_cast<uint64_t>(address));
    }
    return false;
}

void* NextSymbol::resolve() {
    // Before glibc 2.34 dlsym calls calloc, whose wrapper may come here. It gets by with no memory.
    static constinit thread_local bool is_resolving = false;
    if (std::exchange(is_resolving, true)) return reinterpret_cast<void*>(+[]() -> void* { return nullptr; });
    // dlvsym would pass over a sanitizer's unversioned definition, so it only corrects dlsym's pick of libc's own.
    void* found = next_dlsym()(RTLD_NEXT, name);
    // Before glibc 2.34, the functions of threads are in another library.
    if (version != nullptr && (is_in_libc(found) || (std::string_view(name).starts_with("pthread_") &&
                                                     found == dlvsym(RTLD_NEXT, name, first_glibc)))) {
        if (void* newer = dlvsym(RTLD_NEXT, name, version)) found = newer;
    }
    if (found == nullptr) found = reinterpret_cast<void*>(missing_function);
    is_resolving = false;
    address.store(found, std::memory_order_relaxed);
    return found;
}

// Without us, a library's own `int accept` would have come before libc's function.
static void give_way_to_variables() {
    std::optional<DynamicTables> home;
    for (NextSymbol* next = first_next_symbol; next != end_of_next_symbols; ++next) {
        const auto address = reinterpret_cast<uint64_t>(next->get());
        // Not by dl_iterate_phdr, which a sanitizer is not ready for.
        for (const link_map* object = _r_debug.r_map; object != nullptr && !(home && home->holds(address));
             object = object->l_next)
            home.emplace(*object);
        const Elf64_Sym* symbol = home && home->holds(address) ? home->symbol(next->name) : nullptr;
        if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT) continue;
        redirect(reinterpret_cast<wire::Library>(missing_function),
                 std::array{wire::Redirection{next->name, next->get()}});
    }
}

void set_next_symbol(const char* name, void* address) {
    for (NextSymbol* symbol = first_next_symbol; symbol != end_of_next_symbols; ++symbol) {
        if (std::string_view(name) == symbol->name) symbol->address = address;
    }
}

void resolve_next_symbols() {
    for (NextSymbol* symbol = first_next_symbol; symbol != end_of_next_symbols; ++symbol) symbol->get();
    if (!process.is_injected) give_way_to_variables();
    // The program must not find an error of ours.
    dlerror();
}

}  // namespace fulcrum::runtime
