#include "binary/patch/code_map.h"

#include <map>

#include "base/ahead.h"
#include "binary/patch/landing_pads.h"

namespace fulcrum::binary {
namespace {

void sort_without_repeats(std::vector<uint32_t>& addresses) {
    std::ranges::sort(addresses);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
}

// The compiler links these into everything. Only on AArch64 do they have the sizes that would make them parts.
bool is_of_start_up(const char* symbol) {
    constexpr std::array<std::string_view, 6> names = {"__do_global_dtors_aux", "call_weak_fn",
                                                       "deregister_tm_clones",  "frame_dummy",
                                                       "init_have_lse_atomics", "register_tm_clones"};
    return symbol != nullptr && std::ranges::count(names, symbol) != 0;
}

}  // namespace

bool is_named_cold(const char* symbol) {
    const std::string_view name = symbol != nullptr ? symbol : "";
    // clang's ".cold.N" are functions that it calls.
    return name.ends_with(".cold") || name.ends_with(".eh") || name.find(".__part.") != std::string_view::npos;
}

bool is_split_off(const char* symbol) {
    return symbol != nullptr && std::string_view(symbol).find(".part.") != std::string_view::npos;
}

const char* describe(Obstacle obstacle) {
    switch (obstacle) {
        case Obstacle::none: return "";
        case Obstacle::not_called: return "it is not entered by a call";
        case Obstacle::not_code: return "its bytes are not all instructions";
        case Obstacle::holds_data: return "the program reads its bytes as data";
        case Obstacle::odd_jump: return "it has a jump whose targets cannot be found";
        case Obstacle::restartable: return "it has an rseq critical section";
        case Obstacle::no_room_at_entry: return "there is no room for a jump at its entry";
        case Obstacle::no_room_at_exit: return "there is no room for a jump at one of its exits";
        case Obstacle::runs_too_early: return "the loader runs it before there can be probes";
    }
    return "";
}

struct CodeMap::Survey {
    struct Crossing {
        uint32_t from;  // A part.
        uint32_t target;
        bool conditional;
    };
    struct Reference {
        uint32_t from;
        uint32_t address;
    };

    bool fixed_addresses = false;
    uint64_t entry = 0;
    uint64_t got = 0;
    AddressRange restartable;  // The descriptions of rseq critical sections.
    std::vector<Crossing> crossings;
    std::vector<Reference> data;    // Possible jump tables.
    std::vector<Reference> labels;  // Addresses that a part takes within itself.
    std::vector<std::pair<uint32_t, ScaledTable>> scaled_tables;
    std::vector<uint32_t> table_starts;
};

CodeMap::CodeMap(const ElfFile& file, const SymbolTable& symbols, const UnwindTable& unwind_table, const Filter& only)
    : file_(file), unwind_table_(unwind_table), linkage_(file), code_{UINT64_MAX, 0} {
    find_parts(symbols, only);
    if (parts_.empty()) return;
    for (const uint64_t address : symbols.resolvers()) {
        if (Part* part = edit_part_at(address)) part->is_resolver = true;
    }
    constexpr uint64_t room_for_padding = 16;
    code_ = {parts_.front().range.start, parts_.back().range.end + room_for_padding};
    marks_.resize(code_.end - code_.start);

    Survey survey;
    GElf_Ehdr header = {};
    survey.fixed_addresses = gelf_getehdr(file.handle(), &header) != nullptr && header.e_type == ET_EXEC;
    survey.entry = file.is_program() ? header.e_entry : 0;
    survey.got = file.range_of(file.section(".got.plt") != nullptr ? ".got.plt" : ".got").start;
    survey.restartable = file.range_of("__rseq_cs");
    for (const AddressRange& range : symbols.sized_functions()) mark(range.start, entered);
    // Decoding is half of all the work, and would be done again for each function with probes.
    constexpr size_t most_instructions_kept = 6'000'000;
    size_t instructions = 0;
    const auto decode_part = [&](size_t index) {
        std::pair<bool, std::vector<Instruction>> code;
        code.first = decode(file_, parts_[index].range, code.second);
        return code;
    };
    make_ahead(parts_.size(), decode_part, [&](size_t index, auto& code) {
        if (!code.first) parts_[index].obstacle = Obstacle::not_code;
        read_part(parts_[index], code.second, survey);
        if ((instructions += code.second.size()) < most_instructions_kept) parts_[index].code = std::move(code.second);
    });
    read_pointers(survey.fixed_addresses);
    read_tables(survey);
    find_cold_parts(survey);
    for (const Survey::Crossing& crossing : survey.crossings) {
        Part* into = edit_part_at(crossing.target);
        if (into == nullptr || into->owner != parts_[crossing.from].owner) mark(crossing.target, entered);
        if (into != nullptr && into->obstacle == Obstacle::none && !has(crossing.target, boundary))
            into->obstacle = Obstacle::odd_jump;
    }
}

void CodeMap::mark(uint64_t address, unsigned which) {
    if (is_code(address)) marks_[address - code_.start] |= which;
}

const Part* CodeMap::part_at(uint64_t address) const {
    const auto after = std::ranges::upper_bound(parts_, address, {}, [](const Part& part) { return part.range.start; });
    return after != parts_.begin() && after[-1].range.holds(address) ? &after[-1] : nullptr;
}

std::optional<bool> CodeMap::has_no_frame(uint64_t address) const {
    const auto entry = unwind_table_.find(address);
    unwind::Row row;
    if (!entry || !unwind::row_at(*entry, address, row)) return std::nullopt;
    constexpr auto as_called = unwind::pushed_by_call != 0 ? unwind::Rule::at_cfa : unwind::Rule::is_register;
    return !row.signal_frame && row.cfa.kind == unwind::Rule::is_register && row.cfa.number == unwind::stack_pointer &&
           row.cfa.offset == unwind::pushed_by_call && row.registers[unwind::program_counter].kind == as_called;
}

// Only what a symbol's size or an unwind entry vouches for is taken to be code.
void CodeMap::find_parts(const SymbolTable& symbols, const Filter& only) {
    std::vector<AddressRange> ranges = symbols.sized_functions();
    if (!only) std::ranges::copy(unwind_table_.ranges(), std::back_inserter(ranges));
    std::ranges::stable_sort(ranges, {}, &AddressRange::start);
    for (const AddressRange& range : ranges) {
        if (range.start >= range.end || range.end > INT32_MAX || linkage_.is_stub(range.start)) continue;
        if (!parts_.empty() && range.start < parts_.back().range.end) continue;
        const SymbolTable::Symbol* symbol = symbols.find(range.start);
        const char* name = symbol != nullptr && symbol->range.start == range.start ? symbol->value : nullptr;
        if (is_of_start_up(name) || (only && (name == nullptr || !only(name)))) continue;
        if (!file_.is_executable(range.start) || code_in(file_, range).empty()) continue;
        parts_.push_back({range, name, static_cast<uint32_t>(parts_.size())});
    }
}

void CodeMap::read_part(Part& part, const std::vector<Instruction>& code, Survey& survey) {
    for (const Instruction& instruction : code) read_instruction(part, instruction, survey);
    for (const Instruction& instruction : code) {
        if (instruction.constant != 0 && instruction.hint != Hint::adds_registers)
            read_constant(part, instruction, survey);
    }
    if (part.jumps_indirectly) {
        for (const ScaledTable& table : scaled_tables_of(file_, code))
            survey.scaled_tables.emplace_back(index_of(part), table);
    }
    sort_without_repeats(part.calls);
    sort_without_repeats(part.jumps);
    for (uint64_t at = part.range.start; at < part.range.end;) {
        const auto entry = unwind_table_.find(at);
        if (!entry) break;
        for (const uint64_t pad : landing_pads(file_, *entry)) mark(pad, entered);
        at = entry->start + entry->size;
    }
}

void CodeMap::read_instruction(Part& part, const Instruction& instruction, Survey& survey) {
    mark(instruction.address, boundary);

    part.jumps_indirectly =
        part.jumps_indirectly || (instruction.flow == Flow::indirect_jump && instruction.field == 0);
    if (instruction.field == 0) return;
    const uint32_t index = index_of(part);
    const uint32_t target = instruction.target;
    const bool inside = part.range.holds(target);
    if (instruction.calls()) {
        if (instruction.flow == Flow::call) mark(target, entered | referred_to);
        part.calls.push_back(linkage_.destination_of(instruction).address);
    } else if (instruction.branches() || instruction.flow == Flow::indirect_jump) {
        if (instruction.flow == Flow::pinned_branch) mark(target, entered);
        if (inside) return;
        if (instruction.branches()) survey.crossings.push_back({index, target, instruction.flow != Flow::jump});
        part.jumps.push_back(linkage_.destination_of(instruction).address);
    } else if (instruction.hint == Hint::takes_address) {
        mark(target, entered | referred_to);
        survey.data.push_back({index, target});
        if (survey.restartable.holds(target)) part.obstacle = Obstacle::restartable;
        if (inside && target != part.range.start) survey.labels.push_back({index, target});
    } else if (Part* read = instruction.flow != Flow::nop && is_code(target) ? edit_part_at(target) : nullptr) {
        read->obstacle = Obstacle::holds_data;
    }
}

void CodeMap::read_constant(Part& part, const Instruction& instruction, Survey& survey) {
    const uint32_t constant = instruction.constant;
    if (survey.fixed_addresses) {
        mark(constant, entered | referred_to);
        if (survey.restartable.holds(constant)) part.obstacle = Obstacle::restartable;
        if (part.range.holds(constant) && constant != part.range.start && has(constant, boundary))
            survey.labels.push_back({index_of(part), constant});
    }
    // The larger code models reach a table by its distance from the GOT.
    constexpr uint8_t with_wide_constant = 10;
    if (part.jumps_indirectly && instruction.length == with_wide_constant)
        survey.data.push_back({index_of(part), static_cast<uint32_t>(survey.got + constant)});
}

void CodeMap::mark_computed(uint64_t address) {
    mark(address, entered);
    Part* part = edit_part_at(address);
    if (part != nullptr && address != part->range.start) part->has_computed_targets = true;
}

// Finds absolute jump tables and the labels of computed gotos. In a module that can move, each needs a relocation,
// which has the address either in the writable word or in itself.
void CodeMap::read_pointers(bool fixed_addresses) {
    const auto consider = [&](uint64_t word) {
        if (!has(word, boundary)) return;
        mark(word, referred_to);
        mark_computed(word);
    };
    for (const uint32_t address : linkage_.relocated_addresses()) consider(address);
    for (const GElf_Phdr& segment : file_.segments()) {
        if (segment.p_type != PT_LOAD || (!fixed_addresses && (segment.p_flags & PF_W) == 0)) continue;
        unwind::Cursor in(file_.segment_at(segment.p_vaddr));
        for (in.take(-segment.p_vaddr % 8); in.more();) consider(in.fixed<uint64_t>());
    }
}

// A table's length is not recorded anywhere. It ends where its entries leave the code. Other data may seem to begin
// inside it, as `array[i - 3]` makes it seem, so past such a place it goes on while its entries stay near home.
size_t CodeMap::read_table(uint32_t part, uint64_t table, uint64_t base, Survey& survey) {
    constexpr unsigned most_strays = 4;
    const auto next = std::ranges::upper_bound(survey.table_starts, table);
    const uint64_t likely_end = next != survey.table_starts.end() ? *next : UINT64_MAX;
    const Part& home = parts_[part];
    size_t inside = 0;
    for (const size_t width : {4, 8}) {
        unsigned strays = 0;
        for (unwind::Cursor in(file_.segment_at(table), table); in.more() && strays < most_strays;) {
            const bool is_doubtful = in.address() >= likely_end;
            const uint64_t target = base + (width == 4 ? in.fixed<int32_t>() : in.fixed<int64_t>());
            if (!in.ok() || !file_.is_executable(target) || (is_doubtful && !home.jumps_indirectly)) break;
            const bool is_home = home.range.holds(target) && has(target, boundary);
            const Part* into = is_doubtful && !is_home ? part_at(target) : nullptr;
            const bool is_near = into != nullptr && std::ranges::any_of(home.jumps, [&](uint32_t jump) {
                                     return into->range.holds(jump);
                                 });
            strays = is_doubtful && !is_home ? strays + 1 : 0;
            if (!has(target, boundary) || (strays != 0 && !is_near)) continue;
            mark_computed(target);
            if (is_home) {
                ++inside;
            } else {
                survey.crossings.push_back({part, static_cast<uint32_t>(target), false});
            }
        }
    }
    return inside;
}

// Nearly any byte is a small entry, so this one ends soon after other data seems to begin.
size_t CodeMap::read_table(const Part& home, const ScaledTable& table, const Survey& survey) {
    constexpr uint64_t most_doubtful = 16;
    const auto next = std::ranges::upper_bound(survey.table_starts, table.address);
    const uint64_t end = next != survey.table_starts.end() ? *next + most_doubtful : UINT64_MAX;
    const unsigned spare_bits = 64 - 8 * table.entry_size;
    size_t inside = 0;
    for (unwind::Cursor in(file_.segment_at(table.address), table.address); in.address() < end; ++inside) {
        uint64_t entry = 0;
        for (unsigned byte = 0; byte < table.entry_size; ++byte) entry |= uint64_t{in.byte()} << (8 * byte);
        if (table.is_signed) entry = static_cast<int64_t>(entry << spare_bits) >> spare_bits;
        const uint64_t target = table.base + entry * table.scale;
        // Compilers send what cannot happen to the end of the function.
        if (!in.ok() || target < home.range.start || target > home.range.end) break;
        if (target != home.range.end) mark_computed(target);
    }
    return inside;
}

void CodeMap::read_tables(Survey& survey) {
    std::erase_if(survey.data, [&](const Survey::Reference& data) { return part_at(data.address) != nullptr; });
    for (const Survey::Reference& data : survey.data) survey.table_starts.push_back(data.address);
    sort_without_repeats(survey.table_starts);
    for (const auto& [part, table] : survey.data) read_table(part, table, table, survey);

    // Some tables hold the distances from one label to the others.
    std::map<uint32_t, size_t> found;
    for (const auto& [part, label] : survey.labels) {
        mark_computed(label);
        if (!parts_[part].jumps_indirectly) continue;
        size_t& targets = found[part];
        for (auto data = std::ranges::lower_bound(survey.data, part, {}, &Survey::Reference::from);
             data != survey.data.end() && data->from == part; ++data)
            targets += read_table(part, data->address, label, survey);
        ++targets;
    }
    for (const auto& [part, table] : survey.scaled_tables) found[part] += read_table(parts_[part], table, survey);
    // One label and no table means arithmetic on addresses, as some hand-written code does.
    for (const auto& [part, targets] : found) {
        if (targets == 1) parts_[part].obstacle = Obstacle::odd_jump;
    }
}

void CodeMap::find_cold_parts(const Survey& survey) {
    for (Part& part : parts_) {
        // On AArch64 the unwind tables do not tell the program's entry from a function.
        const bool is_entry = part.range.start == survey.entry;
        part.is_cold = is_entry || is_named_cold(part.symbol) || !has_no_frame(part.range.start).value_or(true);
    }
    // In a stripped file, the cold part of a function with no frame shows only in how it is reached.
    for (const Survey::Crossing& crossing : survey.crossings) {
        Part* into = edit_part_at(crossing.target);
        if (into == nullptr || into->symbol != nullptr || has(into->range.start, referred_to)) continue;
        if (crossing.conditional && !parts_[crossing.from].is_cold) into->is_cold = true;
    }
    constexpr uint32_t several = UINT32_MAX;
    std::map<uint32_t, uint32_t> owners;
    for (const Survey::Crossing& crossing : survey.crossings) {
        const Part* into = part_at(crossing.target);
        if (into == nullptr || !into->is_cold || parts_[crossing.from].is_cold) continue;
        uint32_t& owner = owners.try_emplace(index_of(*into), crossing.from).first->second;
        if (owner != crossing.from) owner = several;
    }
    for (const auto& [cold, owner] : owners) {
        if (owner == several) continue;
        parts_[cold].owner = owner;
        parts_[owner].cold_parts.push_back(cold);
    }
    for (Part& part : parts_) {
        if (part.is_cold && part.owner == index_of(part)) part.obstacle = Obstacle::not_called;
    }
}

}  // namespace fulcrum::binary
