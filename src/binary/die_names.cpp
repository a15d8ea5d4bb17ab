#include "binary/die_names.h"

#include <dwarf.h>

#include <vector>

#include "binary/die_walk.h"
#include "binary/names.h"

namespace fulcrum::binary {
namespace {

// Bounds the damage from references that go in a circle.
constexpr int deepest_name = 32;

Dwarf_Die follow(Dwarf_Die die, unsigned reference) {
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0; i < deepest_name && dwarf_formref_die(dwarf_attr(&die, reference, &attribute), &next) != nullptr;
         ++i)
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

Dwarf_Die first_declaration_of(Dwarf_Die die) { return follow(abstract_origin_of(die), DW_AT_specification); }

}  // namespace

Dwarf_Die abstract_origin_of(Dwarf_Die die) { return follow(die, DW_AT_abstract_origin); }

// DWARF has no link from child to parent, so this descends by the order of the entries' addresses.
std::vector<Dwarf_Die> DieNames::scopes_around(Dwarf_Die die) {
    constexpr size_t most_kept = 100'000;
    if (kept_ > most_kept) {
        children_.clear();
        kept_ = 0;
    }
    std::vector<Dwarf_Die> scopes;
    Dwarf_Die scope;
    if (dwarf_diecu(&die, &scope, nullptr, nullptr) == nullptr) return scopes;
    for (;;) {
        const auto [entry, added] = children_.try_emplace(scope.addr);
        std::vector<Dwarf_Die>& children = entry->second;
        if (added)
            for_each_child(scope, [&](const Dwarf_Die& child) {
                children.push_back(child);
                ++kept_;
            });
        const auto after = std::ranges::upper_bound(children, die.addr, {}, &Dwarf_Die::addr);
        if (after == children.begin() || after[-1].addr == die.addr) return scopes;
        scopes.push_back(scope = after[-1]);
    }
}

std::string DieNames::qualified_name(Dwarf_Die die, int depth) {
    die = first_declaration_of(die);
    const char* own = dwarf_diename(&die);
    if (own == nullptr || depth > deepest_name) return "";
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
                                                                            : within_limit(prefix + source_name(own));
}

Dwarf_Die DieNames::declaring_entry(Dwarf_Die die) {
    die = abstract_origin_of(die);
    if (dwarf_hasattr_integrate(&die, DW_AT_decl_line) != 0) return die;
    std::vector<Dwarf_Die> scopes = scopes_around(first_declaration_of(die));
    return !scopes.empty() && dwarf_tag(&scopes.back()) == DW_TAG_structure_type ? scopes.back() : die;
}

std::string DieNames::function_name(Dwarf_Die die, const char* symbol) {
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
