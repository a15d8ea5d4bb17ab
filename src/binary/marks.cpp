#include "binary/marks.h"

#include <algorithm>
#include <deque>

#include "binary/debug_files.h"
#include "binary/debug_sections.h"
#include "binary/die_walk.h"
#include "binary/symbol_table.h"

namespace fulcrum::binary {
namespace {

bool has_constant(const ElfFile& file, std::string_view text) {
    const unwind::Bytes bytes = file.contents(".rodata");
    return std::string_view(reinterpret_cast<const char*>(bytes.data), bytes.size).find(text) != std::string_view::npos;
}

std::string_view name_in(Dwarf_Die& die) {
    const char* name = dwarf_diename(&die);
    return name != nullptr ? name : "";
}

// Of the variable's type, or of the type that it points to.
std::string_view type_name_of(Dwarf_Die die) {
    Dwarf_Attribute attribute;
    for (int step = 0; step < 2 && dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die);
         ++step) {
        if (dwarf_tag(&die) != DW_TAG_pointer_type) return name_in(die);
    }
    return "";
}

uint64_t fixed_address_of(Dwarf_Die& variable) {
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(&variable, DW_AT_location, &location), &operations, &count) != 0 || count == 0)
        return 0;
    Dwarf_Addr address = operations->atom == DW_OP_addr ? operations->number : 0;
    if (operations->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, operations, &indexed) == 0)
        dwarf_formaddr(&indexed, &address);
    // Clang makes such a flag a bit, and describes how to read its byte.
    return count == 1 || operations[1].atom == DW_OP_deref_size ? address : 0;
}

// Each has a flag with a name that anyone might use, so it is known by the variable beside it.
void find_coz_flags(Dwarf_Die& scope, std::deque<AddressRange>& found, int depth = 0) {
    uint64_t flag = 0;
    std::string_view type;
    for_each_child(scope, [&](Dwarf_Die& child) {
        if (dwarf_tag(&child) != DW_TAG_variable) {
            if (depth < deepest_nesting) find_coz_flags(child, found, depth + 1);
        } else if (name_in(child) == "_initialized") {
            // Clang puts all of a function's statics into one scope, each flag just before its partner.
            flag = fixed_address_of(child);
        } else if (flag != 0 && (type = type_name_of(child)).starts_with("coz_")) {
            // The flags of the functions that look symbols up come first.
            found.insert(type == "coz_counter_t" ? found.end() : found.begin(), {flag, flag + 1});
            flag = 0;
        } else {
            flag = 0;
        }
    });
}

}  // namespace

bool has_progress_marks(const ElfFile& file) {
    return has_constant(file, "fulcrum_progress_point_v1") || has_constant(file, "_coz_get_counter");
}

bool has_note_marks(const ElfFile& file) { return has_constant(file, "fulcrum_trace_notes_v1"); }

std::vector<AddressRange> memories_of_marks(const ElfFile& file, const std::string& path) {
    constexpr uint64_t first_two_fields = 16;
    const auto debug_file = has_debug_info(file) ? nullptr : find_debug_file(file, path);
    const ElfFile& fullest = debug_file ? *debug_file : file;
    std::deque<AddressRange> found;
    for_each_symbol(fullest, ".symtab", [&](const GElf_Sym& symbol, std::string_view name) {
        if (name.find("fulcrum_this_site_") != std::string_view::npos && symbol.st_size >= first_two_fields)
            found.push_back({symbol.st_value, symbol.st_value + first_two_fields});
    });
    if (has_constant(file, "_coz_get_counter")) {
        const DebugSections sections(fullest);
        const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(fullest.handle(), DWARF_C_READ, nullptr),
                                                            dwarf_end);
        Dwarf_Die die;
        for (Dwarf_CU* unit = nullptr;
             dwarf && dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
            find_coz_flags(die, found);
    }
    // The linker leaves what it has discarded at address 0.
    std::erase_if(found, [&](const AddressRange& range) {
        return std::ranges::none_of(file.segments(), [&](const GElf_Phdr& segment) {
            return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 &&
                   range.start - segment.p_vaddr < segment.p_memsz;
        });
    });
    return {found.begin(), found.end()};
}

}  // namespace fulcrum::binary
