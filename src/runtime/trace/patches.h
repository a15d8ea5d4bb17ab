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
    // No thread may be running the module's code yet. On failure the module is as it was. Takes over the plan's
    // mapping.
    std::optional<wire::ModuleProblem::Cause> apply(const wire::Plan& plan, size_t mapped_size,
                                                    const ModuleExtent& module);

    // For the ids from `first` on. Safe while threads run.
    void remove_probes(std::span<const uint32_t> ids, size_t first) const;

    // For a module that has been unloaded.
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

    wire::Plan* kept_ = nullptr;
    uint64_t size_ = 0;
    std::span<const char> shared_;  // The mapping that probes of coverage count in.
    ModuleExtent module_ = {};
    std::atomic<bool> in_place_ = false;
};

}  // namespace fulcrum::runtime
