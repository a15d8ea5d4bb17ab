// Writes the trampolines of a module, and the patches that lead to them.
#pragma once

#include <map>
#include <set>

#include "binary/patch/windows.h"
#include "cpu/binary/unwind_rows.h"
#include "wire/trace/plan.h"

namespace fulcrum::binary {

constexpr uint8_t long_jump = 0xe9;
constexpr uint8_t short_jump = 0xeb;
constexpr uint8_t long_call = 0xe8;

inline uint8_t short_distance(uint32_t from, uint32_t target) { return static_cast<uint8_t>(target - from); }

struct ProbeCall {
    enum When : uint8_t {
        on_entry,  // Not when the function's own branches come back here.
        before,
        on_leaving,  // For a branch, only if it is taken.
    };
    When when = before;
    uint32_t word = 0;
    uint32_t id = 0;  // Throttling this function takes the probe out. 0 if nothing does.
    wire::ProbeRoutine routine = wire::ProbeRoutine::with_stack;
};

// By step. One that is not in a window is a call, and its probes run on the way to its target.
using ProbeCalls = std::multimap<uint32_t, ProbeCall>;

// Whether the call can be sent through a trampoline with no change to its return address.
bool can_divert(const Instruction& call);

class Trampolines {
public:
    explicit Trampolines(const ElfFile& file);

    void add(const FunctionBody& body, const Windows& windows, const ProbeCalls& probes);

    // A wire::Plan and all that follows it. Empty if nothing was added.
    std::vector<uint8_t> finish(const std::vector<wire::CountingProbe>& counting = {});

private:
    class FunctionWriter;
    friend class CountingWriter;

    uint32_t here() const { return static_cast<uint32_t>(image_.size()); }
    void emit(std::initializer_list<uint8_t> bytes) { image_.insert(image_.end(), bytes); }
    void emit_distance_to_module(uint32_t target);
    void emit_copy(const Instruction& instruction);
    void emit_probe(const ProbeCall& probe, uint32_t original, uint32_t pushed);
    const wire::Patch& patch(uint32_t address, std::initializer_list<uint8_t> bytes,
                             std::optional<uint32_t> to_image = {});
    void add_hop(uint32_t address, uint32_t to_image, uint32_t original);
    // Each makes the last of `patches_` the one that leads there.
    void lead_window_to(uint32_t to_image, const FunctionBody& body, const Window& window);
    void lead_branch_to(uint32_t to_image, const Instruction& branch, uint32_t hop);
    void lead_call_to(uint32_t to_image, const Instruction& call);
    void emit_jump_to_callee(const Instruction& call);
    uint8_t condition_of(const Instruction& branch) const { return opcode_of(branch) & 0x0f; }
    uint8_t opcode_of(const Instruction& branch) const {
        return code_in(file_, {branch.address, branch.end()})[branch.field - 1];
    }
    void allow_removal(const wire::Patch& patch, const std::set<uint32_t>& ids);

    const ElfFile& file_;
    std::vector<uint8_t> image_;
    UnwindRows rows_;
    std::map<uint32_t, uint32_t> hops_;  // The instruction that each stands for.
    std::vector<uint32_t> distances_;
    std::vector<wire::Patch> patches_;
    std::vector<wire::MovedInstruction> moved_;
    std::vector<wire::Removal> removals_;
};

}  // namespace fulcrum::binary
