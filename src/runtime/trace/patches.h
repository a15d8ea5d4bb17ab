// Carries out the collector's plan for one module.
#pragma once

#include <atomic>
#include <optional>

#include "wire/trace/events.h"
#include "wire/trace/plan.h"

namespace fulcrum::runtime {

struct ModuleExtent {
    uint64_t bias;
    uint64_t start;
    uint64_t end;
};

struct PatchedCode {
    uint64_t start;
    uint64_t end;
    uint64_t unwind_header;
};

class Patches {
public:
    // No thread may be running the module's code. On failure the module is as it was. Takes over the plan's mapping.
    std::optional<wire::ModuleProblem::Cause> apply(const wire::Plan& plan, size_t mapped_size,
                                                    const ModuleExtent& module);

    // For the ids from `first` on. Safe while threads run.
    void remove_probes(std::span<const uint32_t> ids, size_t first) const;

    void remove_all_probes() const;

    // No thread may be running. The trampolines stay, for those that are in them.
    void undo();
    bool is_in_force() const { return size_ != 0 && !is_undone_; }
    // Where a thread that was about to run the instruction at `address` must go on, now that the patches are there.
    uint64_t place_of(uint64_t address) const;

    // For a module that has been unloaded, or whose trampolines no thread is in.
    void release();

    // For an address in a trampoline or of a hop, the range around it that one unwind table describes.
    std::optional<PatchedCode> code_at(uint64_t address) const;

private:
    uint64_t start() const { return reinterpret_cast<uint64_t>(kept_); }
    uint64_t image() const { return start() + sizeof(wire::Plan); }
    uint64_t address_of(const wire::Removal& removal) const {
        return (removal.in_image ? image() : module_.bias) + removal.address;
    }
    unsigned protection_of(const wire::Removal& removal) const;
    std::optional<wire::ModuleProblem::Cause> put_in_place(const wire::Plan& plan);
    void relocate(const wire::Plan& plan) const;
    bool protect(const wire::Plan& plan, bool writable) const;
    bool has_writable_code(const wire::Plan& plan) const;
    template <class IsDue>
    void carry_out(std::span<const wire::Removal> removals, IsDue is_due) const;
    const wire::Plan& whole_plan() const { return *reinterpret_cast<const wire::Plan*>(shared_.data()); }

    wire::Plan* kept_ = nullptr;
    uint64_t size_ = 0;
    std::span<const char> shared_;  // The plan's mapping, in which probes of coverage count.
    ModuleExtent module_ = {};
    std::atomic<bool> in_place_ = false;
    bool is_undone_ = false;
};

}  // namespace fulcrum::runtime
