// Carries out the collector's plan for one module.
#pragma once

#include <optional>

#include "wire/trace/events.h"
#include "wire/trace/plan.h"

namespace fulcrum::runtime {

struct ModuleExtent {
    uint64_t bias;
    uint64_t start;
    uint64_t end;
};

class Patches {
public:
    // No thread may be running the module's code yet. On failure the module is as it was.
    std::optional<wire::Trouble::Cause> apply(const wire::Plan& plan, const ModuleExtent& module);

    // Safe while threads run.
    void remove_probes(std::span<const uint32_t> ids) const;

    // For a module that has been unloaded.
    void release();

    bool holds(uint64_t address) const { return address - start() < size_; }
    uint64_t start() const { return reinterpret_cast<uint64_t>(kept_); }
    uint64_t size() const { return size_; }
    uint64_t unwind_header() const { return image() + kept_->unwind_header; }

private:
    uint64_t image() const { return start() + sizeof(wire::Plan); }
    uint64_t address_of(const wire::Removal& removal) const {
        return (removal.in_image ? image() : bias_) + removal.address;
    }
    unsigned protection_of(const wire::Removal& removal) const;
    void relocate(const wire::Plan& plan) const;
    bool protect(const wire::Plan& plan, bool writable) const;

    wire::Plan* kept_ = nullptr;
    uint64_t size_ = 0;
    uint64_t bias_ = 0;
};

}  // namespace fulcrum::runtime
