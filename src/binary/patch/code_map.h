// A module's functions, and every address to which control can come from afar.
//
// A patch that covered such an address would break the program, so whatever might be one is taken to be one.
#pragma once

#include <functional>

#include "binary/linkage.h"
#include "binary/symbol_table.h"
#include "binary/unwind_table.h"

namespace fulcrum::binary {

// Why a function cannot be traced.
enum class Obstacle : uint8_t {
    none,
    not_called,
    not_code,
    holds_data,
    odd_jump,
    restartable,
    no_room_at_entry,
    no_room_at_exit,
    runs_too_early
};

const char* describe(Obstacle obstacle);

bool is_named_cold(const char* symbol);
// The rest of a function whose start the compiler inlined.
bool is_split_off(const char* symbol);

// One stretch of code: a function, or a cold part that the compiler moved out of one.
struct Part {
    AddressRange range;
    const char* symbol = nullptr;
    uint32_t owner = 0;  // The function's own part.
    bool is_cold = false;
    bool jumps_indirectly = false;
    bool is_resolver = false;           // Of an ifunc.
    bool has_computed_targets = false;  // A table or a pointer leads into it.
    Obstacle obstacle = Obstacle::none;
    std::vector<Instruction> code;  // Empty if it was not kept.
    std::vector<uint32_t> cold_parts;
    // Where they go in this file, each once. 0 stands for anywhere else.
    std::vector<uint32_t> calls;
    std::vector<uint32_t> jumps;
};

class CodeMap {
public:
    using Filter = std::function<bool(const char* symbol)>;

    // With `only`, just the functions whose symbols it accepts are read.
    CodeMap(const ElfFile& file, const SymbolTable& symbols, const UnwindTable& unwind_table, const Filter& only = {});

    const ElfFile& file() const { return file_; }
    const Linkage& linkage() const { return linkage_; }

    // By address.
    const std::vector<Part>& parts() const { return parts_; }
    const Part* part_at(uint64_t address) const;
    uint32_t index_of(const Part& part) const { return static_cast<uint32_t>(&part - parts_.data()); }

    // Whether anything but a direct branch within its function can lead to `address`.
    bool is_entered(uint64_t address) const { return has(address, entered); }

    // Whether, at `address`, the stack is as the call left it. Empty where there is no unwind table.
    std::optional<bool> has_no_frame(uint64_t address) const;

private:
    enum Mark : uint8_t { boundary = 1, entered = 2, referred_to = 4 };
    struct Survey;

    bool is_code(uint64_t address) const { return address - code_.start < marks_.size(); }
    bool has(uint64_t address, Mark which) const {
        return is_code(address) && (marks_[address - code_.start] & which) != 0;
    }
    void mark(uint64_t address, unsigned which);
    Part* edit_part_at(uint64_t address) { return const_cast<Part*>(part_at(address)); }

    void find_parts(const SymbolTable& symbols, const Filter& only);
    void read_part(Part& part, const std::vector<Instruction>& code, Survey& survey);
    void read_instruction(Part& part, const Instruction& instruction, Survey& survey);
    void read_constant(Part& part, const Instruction& instruction, Survey& survey);
    void mark_computed(uint64_t address);
    void read_pointers(bool fixed_addresses);
    size_t read_table(uint32_t part, uint64_t table, uint64_t base, Survey& survey);
    size_t read_table(const Part& home, const ScaledTable& table, const Survey& survey);
    void read_tables(Survey& survey);
    void find_cold_parts(const Survey& survey);

    const ElfFile& file_;
    const UnwindTable& unwind_table_;
    Linkage linkage_;
    AddressRange code_;
    std::vector<uint8_t> marks_;
    std::vector<Part> parts_;
};

}  // namespace fulcrum::binary
