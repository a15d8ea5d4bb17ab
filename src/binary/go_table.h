// The tables with which Go's runtime names and walks its own stacks. Stripping leaves them in. Any thread may search
// them.
#pragma once

#include "binary/elf_file.h"
#include "unwind/rule_cache.h"

namespace fulcrum::binary {

class GoTable {
public:
    // Empty unless the file was built by Go 1.18 or later.
    static std::optional<GoTable> of(const ElfFile& file);

    // The texts point into the file.
    struct Call {
        std::string_view function;
        std::string_view file;
        uint32_t line = 0;
        uint32_t first_line = 0;  // Of the function, or 0 if it is not known.
    };
    // Innermost inlined function first. None for an address in no Go function.
    std::vector<Call> calls_at(uint64_t address) const;
    std::optional<AddressRange> bounds_at(uint64_t address) const;
    // Empty in a function that moves to another stack.
    std::optional<unwind::ShortRule> rule_at(uint64_t address) const;

private:
    struct Function {
        AddressRange range;
        uint64_t record;  // The address of its `_func`.
    };

    std::optional<Function> function_at(uint64_t address) const;
    uint32_t number_at(uint64_t address) const { return unwind::Cursor(bytes_, address).fixed<uint32_t>(); }
    std::string_view text_at(uint64_t address) const;
    std::optional<int32_t> value_at(const Function& function, uint32_t table, uint64_t address) const;
    Call place_at(const Function& function, uint64_t address) const;
    uint64_t record_size() const { return has_first_lines_ ? 44 : 40; }

    unwind::Bytes bytes_;
    unwind::Bytes function_data_;
    bool has_first_lines_ = false;  // Since Go 1.20.
    uint64_t function_count_ = 0;
    uint8_t instruction_size_ = 1;
    // Addresses.
    uint64_t text_ = 0;
    uint64_t names_ = 0;
    uint64_t units_ = 0;
    uint64_t files_ = 0;
    uint64_t values_ = 0;
    uint64_t functions_ = 0;
    uint64_t data_ = 0;
};

}  // namespace fulcrum::binary
