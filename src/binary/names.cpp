#include "binary/names.h"

// Otherwise libiberty declares its own basename, which clashes with libc's.
#define HAVE_DECL_BASENAME 1
#include <fmt/core.h>
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace fulcrum::binary {
namespace {

std::string_view without_clone_suffix(std::string_view symbol) {
    for (const std::string_view suffix :
         {".cold", ".part", ".isra", ".constprop", ".lto_priv", ".localalias", ".llvm", ".__uniq", ".specialized"}) {
        const size_t at = symbol.find(suffix);
        const size_t end = at + suffix.size();
        if (at != std::string_view::npos && (end == symbol.size() || symbol[end] == '.')) symbol = symbol.substr(0, at);
    }
    return symbol;
}

std::string without_abi_tags(std::string name) {
    for (size_t at = 0; (at = name.find("[abi:", at)) != std::string::npos;) {
        const size_t end = name.find(']', at);
        name.erase(at, end == std::string::npos ? end : end - at + 1);
    }
    return name;
}

}  // namespace

std::string name_by_offset(std::string_view module, uint64_t address) {
    return fmt::format("{}+{:#x}", module, address);
}

bool is_mangled(std::string_view symbol) { return symbol.starts_with("_Z") || symbol.starts_with("_R"); }

std::string source_name(std::string_view symbol) {
    std::string name(without_clone_suffix(symbol.substr(0, symbol.find('@'))));
    if (is_mangled(name)) {
        const std::unique_ptr<char, void (*)(void*)> plain(cplus_demangle(name.c_str(), DMGL_AUTO), std::free);
        if (plain) return without_abi_tags(plain.get());
    }
    // gfortran: __module_MOD_procedure
    if (const size_t at = name.find("_MOD_", 3); name.starts_with("__") && at != std::string::npos) {
        return name.substr(2, at - 2) + "::" + name.substr(at + 5);
    }
    // glibc's alias for calls from within itself.
    if (name.starts_with("__GI_")) name.erase(0, 5);
    return name;
}

}  // namespace fulcrum::binary
