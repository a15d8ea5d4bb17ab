// Writes the trampolines of a module, and the patches that lead to them.
#pragma once

#include <map>
#include <set>

#include "binary/patch/unwind_rows.h"
#include "binary/patch/windows.h"
#include "wire/trace/plan.h"

namespace fulcrum::binary {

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
    // Each is for the jump that ends at `end`, and leads nowhere yet.
    void aim(uint32_t end, uint32_t target) { wire::add_to_distance(image_.data() + end, target - end); }
    void aim_at_module(uint32_t end, uint32_t target);
    void emit_jump_to_module(uint32_t target);
    // `bytes` that lead `to_image` are a jump to what follows them.
    void patch(uint32_t address, std::span<const uint8_t> bytes, std::optional<uint32_t> to_image = {});
    void allow_removal(const wire::Patch& patch, const std::set<uint32_t>& ids);
    void allow_muting(const ProbeCall& probe);

    // The rest is the processor's, in cpu/binary/trampoline_code.cpp.

    // These two lead to what follows them until they are aimed.
    void emit_jump();
    void emit_branch(const Instruction& branch);
    // What comes between these two runs only if the branch would be taken.
    uint32_t begin_way_taken(const Instruction& branch);
    void end_way_taken(uint32_t begun);
    void emit_copy(const Instruction& instruction);
    // It leaves the return address that the original would have.
    void emit_moved_call(const Instruction& call);
    void emit_jump_to_callee(const Instruction& call);
    void emit_probe(const ProbeCall& probe, uint32_t original, uint32_t pushed);
    void align_loop();
    // Each makes the last of `patches_` the one that leads there.
    void lead_window_to(uint32_t to_image, const FunctionBody& body, const Window& window);
    void lead_branch_to(uint32_t to_image, const Instruction& branch, uint32_t hop);
    void lead_call_to(uint32_t to_image, const Instruction& call);
    static wire::Removal removal_of(const wire::Patch& patch);
    // What the loader adds to the protection of the module's code.
    static uint32_t guard_of_code(const ElfFile& file);

    const ElfFile& file_;
    std::vector<uint8_t> image_;
    UnwindRows rows_;
    std::map<uint32_t, uint32_t> hops_;  // The instruction that each stands for.
    std::vector<uint32_t> distances_;
    std::vector<uint32_t> addresses_;
    std::vector<wire::Patch> patches_;
    std::vector<wire::MovedInstruction> moved_;
    std::vector<wire::Removal> removals_;
};

}  // namespace fulcrum::binary
