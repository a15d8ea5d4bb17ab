#include "binary/names.h"

#include <csetjmp>

#include "base/short_name.h"
#include "wire/basics.h"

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

struct Demangling {
    std::string text;
    std::jmp_buf too_long;
};

// A symbol refers back to its own parts, so 200 bytes can stand for gigabytes. Only a jump stops the demangler, which
// in this form keeps everything on the stack.
void take_piece(const char* piece, size_t size, void* into) {
    constexpr size_t longest = 64 << 10;
    auto& demangling = *static_cast<Demangling*>(into);
    demangling.text.append(piece, size);
    if (demangling.text.size() > longest) std::longjmp(demangling.too_long, 1);
}

// Rust's older symbols are valid C++ ones too, so it is asked first.
bool demangle(const char* symbol, Demangling& into) {
    if (setjmp(into.too_long) != 0) return true;
    if (rust_demangle_callback(symbol, DMGL_AUTO, take_piece, &into) != 0) return true;
    into.text.clear();
    return cplus_demangle_v3_callback(symbol, DMGL_AUTO, take_piece, &into) != 0;
}

}  // namespace

std::string within_limit(std::string name) {
    constexpr size_t longest = 1024;
    if (name.size() <= longest) return name;
    const std::string mark = fmt::format("#{:06x}", hash_bytes(name.data(), name.size()) >> 40);
    return short_name(name).substr(0, longest - mark.size()) + mark;
}

std::string name_by_offset(std::string_view module, uint64_t address) {
    return fmt::format("{}+{:#x}", module, address);
}

bool is_mangled(std::string_view symbol) { return symbol.starts_with("_Z") || symbol.starts_with("_R"); }

std::string source_name(std::string_view symbol) {
    std::string name(without_clone_suffix(symbol.substr(0, symbol.find('@'))));
    if (Demangling plain; is_mangled(name) && demangle(name.c_str(), plain))
        return within_limit(without_abi_tags(std::move(plain.text)));
    // gfortran: __module_MOD_procedure
    if (const size_t at = name.find("_MOD_", 3); name.starts_with("__") && at != std::string::npos) {
        return name.substr(2, at - 2) + "::" + name.substr(at + 5);
    }
    // glibc's alias for calls from within itself.
    if (name.starts_with("__GI_")) name.erase(0, 5);
    return within_limit(name);
}

}  // namespace fulcrum::binary
