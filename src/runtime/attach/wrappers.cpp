#include "runtime/attach/wrappers.h"

#include <algorithm>

#include "runtime/plugins/dynamic_tables.h"
#include "runtime/plugins/redirection.h"
#include "runtime/wrap/wrapper.h"
#include "runtime/wrap_on_request/watch.h"

namespace fulcrum::runtime {
namespace {

bool is_own_interface(std::string_view name) {
    return name.starts_with("fulcrum_") || name.starts_with("_coz_") || name.starts_with("ompt_");
}

// `watch_allocator` takes these if they are wanted.
bool is_of_allocator(std::string_view name) {
    return name.ends_with("alloc") || name.ends_with("memalign") || name == "free";
}

}  // namespace

// A preloaded runtime would have come after the program and before everything else.
void bind_wrappers() {
    std::array<wire::Redirection, 512> wrappers;
    size_t left = 0;
    const DynamicTables own = *DynamicTables::at(&process);
    own.for_each_symbol(nullptr, [&](const Elf64_Sym& symbol) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && !is_own_interface(own.name_of(symbol)) &&
            left < wrappers.size())
            wrappers[left++] = {own.name_of(symbol), reinterpret_cast<void*>(own.bias() + symbol.st_value)};
    });
    for_each_module([&](const dl_phdr_info& one) {
        const std::string_view path = one.dlpi_name;
        if (path.empty() || path.starts_with("linux-vdso")) return false;
        const DynamicTables module(one);
        std::array<wire::Redirection, wrappers.size()> its_own;
        size_t count = 0;
        void* inside = nullptr;
        const auto is_found_here = [&](const wire::Redirection& wrapper) {
            const Elf64_Sym* symbol = module.symbol(wrapper.name);
            if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) return symbol != nullptr;
            set_next_symbol(wrapper.name, inside = module.address_of(wrapper.name));
            if (!is_of_allocator(wrapper.name)) its_own[count++] = wrapper;
            return true;
        };
        left = std::remove_if(wrappers.begin(), wrappers.begin() + left, is_found_here) - wrappers.begin();
        if (count != 0) redirect(inside, std::span(its_own).first(count));
        // What libc lacks, the program cannot be getting from it.
        return module.symbol("gnu_get_libc_version") != nullptr;
    });
    if (process.points != nullptr && watch_streams != nullptr) watch_streams(true);
}

void unbind_wrappers() {
    if (process.points != nullptr && watch_streams != nullptr) watch_streams(false);
    undo_redirections();
}

}  // namespace fulcrum::runtime
