// Reduces each stack to the code that it counts for: the innermost line of the user's own, and the library functions
// that it had called. So a what-if takes in the same time as a causal experiment by function.
#pragma once

#include <unordered_map>

#include "analysis/stream/own_code.h"

namespace fulcrum::analysis::explain {

struct Code {
    uint32_t caller = 0;  // The code before this library function was called, or 0.
    std::string function;
    // What the path calls it. That is the user's function, or in a stripped program the library's that it called.
    CodePlace named = {};
    CodePlace line = {};
    bool has_name = false;
    bool polls = false;  // It yields, or is MPI's outside any call that waits.
    bool is_barrier = false;
};

class Codes {
public:
    enum : uint8_t { unsampled, start_up, exit, launch, profiler };

    explicit Codes(const Symbols& symbols);

    void add_modules(const Catalog& catalog) { own_.add_modules(catalog); }
    uint32_t of_stack(uint32_t stack);
    void forget_stacks() { by_stack_.resize(1); }
    // For time that has no stack.
    uint32_t labelled(const std::string& label);

    // A caller comes before its callees.
    const std::vector<Code>& all() const { return codes_; }
    const Code& operator[](uint32_t code) const { return codes_[code]; }

private:
    bool is_languages(const Symbols::Function& function) const;
    uint32_t extend(uint32_t caller, uint32_t place);

    const Symbols& symbols_;
    OwnCode own_;
    std::vector<Code> codes_;
    std::vector<uint32_t> by_stack_ = {0};
    std::unordered_map<uint32_t, uint32_t> by_own_place_;  // 0 for a library's.
    std::unordered_map<uint64_t, uint32_t> by_call_;
    std::map<std::string, uint32_t> by_label_;
};

}  // namespace fulcrum::analysis::explain
