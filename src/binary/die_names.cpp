#include "binary/die_names.h"

#include <dwarf.h>

#include <vector>

#include "binary/names.h"

namespace fulcrum::binary {
namespace {

// Bounds the damage from references that go in a circle.
constexpr int deepest = 32;

Dwarf_Die follow(Dwarf_Die die, unsigned reference) {
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0; i < deepest && dwarf_formref_die(dwarf_attr(&die, reference, &attribute), &next) != nullptr; ++i)
        die = next;
    return die;
}

const char* linkage_name(Dwarf_Die& die) {
    Dwarf_Attribute attribute;
    const char* name = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
    return name != nullptr ? name : dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_MIPS_linkage_name, &attribute));
}

std::string scope_name(Dwarf_Die& scope) {
    const char* name = dwarf_diename(&scope);
    int line = 0;
    dwarf_decl_line(&scope, &line);
    switch (dwarf_tag(&scope)) {
        case DW_TAG_namespace: return name != nullptr ? name : "(anonymous namespace)";
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type: return name != nullptr ? name : "{lambda:" + std::to_string(line) + "}";
        case DW_TAG_module: return name != nullptr ? name : "";
        default: return "";
    }
}

// Outermost first. DWARF has no link from child to parent, so this descends by the order of the entries' addresses.
std::vector<Dwarf_Die> scopes_around(Dwarf_Die die) {
    std::vector<Dwarf_Die> scopes;
    Dwarf_Die scope;
    Dwarf_Die child;
    if (dwarf_diecu(&die, &scope, nullptr, nullptr) == nullptr) return scopes;
    while (dwarf_child(&scope, &child) == 0) {
        for (Dwarf_Die next; dwarf_siblingof(&child, &next) == 0 && next.addr <= die.addr;) child = next;
        if (child.addr >= die.addr) break;
        scopes.push_back(scope = child);
    }
    return scopes;
}

Dwarf_Die first_declaration_of(Dwarf_Die die) { return follow(abstract_origin_of(die), DW_AT_specification); }

std::string qualified_name(Dwarf_Die die, int depth) {
    die = first_declaration_of(die);
    const char* own = dwarf_diename(&die);
    if (own == nullptr || depth > deepest) return "";
    std::string prefix;
    for (Dwarf_Die& scope : scopes_around(die)) {
        if (dwarf_tag(&scope) == DW_TAG_subprogram) {
            const char* mangled = linkage_name(scope);
            prefix = (mangled != nullptr ? source_name(mangled) : qualified_name(scope, depth + 1)) + "::";
        } else if (const std::string name = scope_name(scope); !name.empty()) {
            prefix += name + "::";
        }
    }
    // gcc's outlined OpenMP bodies are named after their function already.
    return std::string_view(own).find("._omp_fn") != std::string_view::npos ? source_name(own)
                                                                            : prefix + source_name(own);
}

}  // namespace

Dwarf_Die abstract_origin_of(Dwarf_Die die) { return follow(die, DW_AT_abstract_origin); }

Dwarf_Die declaring_entry(Dwarf_Die die) {
    die = abstract_origin_of(die);
    if (dwarf_hasattr_integrate(&die, DW_AT_decl_line) != 0) return die;
    std::vector<Dwarf_Die> scopes = scopes_around(first_declaration_of(die));
    return !scopes.empty() && dwarf_tag(&scopes.back()) == DW_TAG_structure_type ? scopes.back() : die;
}

std::string function_name(Dwarf_Die die, const char* symbol) {
    const char* linked = linkage_name(die);
    if (linked != nullptr && is_mangled(linked)) return source_name(linked);
    // A function that is inlined somewhere must get the same name here as there, where it has no symbol.
    const bool has_symbol = symbol != nullptr && dwarf_hasattr(&die, DW_AT_abstract_origin) == 0;
    if (has_symbol && is_mangled(symbol)) return source_name(symbol);
    std::string name = qualified_name(die, 0);
    // Libraries define `read` as an alias of `__libc_read`.
    const bool better_known = symbol != nullptr && name.starts_with("_") && symbol[0] != '_';
    return symbol != nullptr && (name.empty() || better_known) ? source_name(symbol) : name;
}

}  // namespace fulcrum::binary
