// Where all the code of some sources lies in a module.
#pragma once

#include <unordered_set>

#include "binary/place.h"

namespace fulcrum::binary {

struct SourceLayout {
    static constexpr uint32_t no_parent = UINT32_MAX;

    struct Row {
        uint32_t address;
        uint32_t file;  // 0 if it is not wanted, or the code has no line.
        uint32_t line;
        bool begins_statement;
    };

    // A function's own code, or a call of it that was inlined.
    struct Instance {
        const SourceFunction* function;
        uint32_t file;
        uint32_t parent;  // The nearest wanted instance that it was inlined into.
        uint32_t entry;
        bool is_inlined;
        std::vector<AddressRange> ranges;
        bool knows_entry = true;  // Otherwise `entry` is only its first instruction.
    };

    // The line of an inlined call whose entry only the machine code can tell.
    struct Call {
        Row row;  // At its first instruction.
        std::vector<AddressRange> ranges;

        uint32_t address() const { return row.address; }
    };

    std::vector<std::string_view> files = {""};
    std::vector<Row> rows;                   // By address. Of several at one, the last describes the instruction.
    std::vector<Call> calls;                 // By address.
    std::vector<Instance> instances;         // Each after its parent.
    std::unordered_set<uint32_t> described;  // The starts of all functions that have an entry, wanted or not.
};

}  // namespace fulcrum::binary
