// Where an inlined call begins, when the compiler does not say. Only gcc for C and C++ does.
#pragma once

#include "binary/instruction.h"

namespace fulcrum::binary {

// A call's first instructions may only set up constants. Those run once, and a loop of the caller's then comes back to
// the rest.
class InlinedEntries {
public:
    InlinedEntries() = default;

    // The instructions of the function that the calls were inlined into.
    template <class Instructions>
    explicit InlinedEntries(const Instructions& caller) {
        std::ranges::copy_if(caller, std::back_inserter(branches_),
                             [](const Instruction& one) { return one.branches() || one.ends_flow(); });
        index_branches();
    }

    // An instruction that runs once in each call. `pieces` are the call's code, and are not empty.
    uint64_t entry_of(std::span<const AddressRange> pieces) const;

private:
    void index_branches();
    uint64_t end_of_straight_code(std::span<const AddressRange> pieces) const;

    std::vector<Instruction> branches_;  // By address. Also returns, and jumps through tables.
    std::vector<Instruction> loops_;     // Those that go backwards, by target.
};

}  // namespace fulcrum::binary
