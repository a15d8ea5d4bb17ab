// The running process as the unwinder sees it from one thread's signal handler.
#pragma once

#include "runtime/jits.h"
#include "unwind/rule_cache.h"
#include "unwind/space.h"
#include "wire/ring.h"

namespace fulcrum::runtime {

// This process's memory, probed before it is read.
class ProbedSpace : public unwind::Space {
protected:
    ~ProbedSpace() = default;

    void forget_probes() { pages_probed_ = 0; }
    static std::optional<unwind::FrameEntry> entry_in_memory(uint64_t header, uint64_t bias, uint64_t address);

private:
    bool read_elsewhere(uint64_t address, uint64_t& value) override;

    // The last few, since a walk through Java or Python keeps coming back to the same ones.
    std::array<uint64_t, 16> readable_pages_;
    size_t pages_probed_ = 0;
};

// Shared by all threads' walks of a LiveSpace.
unwind::RuleCache& rule_cache();

class LiveSpace final : public ProbedSpace {
public:
    // Everything between the stack pointer and `stack_top` is taken to be readable, once probed. 0 if it is not known.
    void reset(uint64_t stack_top);

    // Modules are announced on `ring` as they are met. Returns false if their numbers have started over.
    bool begin_walk(uint64_t stack_pointer, wire::Ring& ring);

    uint64_t module_key(uint16_t number) const { return modules_[number].key; }

    unwind::Code locate(uint64_t address) override;
    std::optional<unwind::FrameEntry> find_entry(const unwind::Code& code, uint64_t address_in_file) override;
    const unwind::Hotspot* hotspot() override { return adopted_hotspot(); }

private:
    struct Module {
        uint64_t start = 0;
        uint64_t end = 0;
        uint64_t bias = 0;
        uint64_t key = 0;
        uint64_t eh_frame_header = 0;
        uint64_t checked_in_walk = 0;  // A library can be replaced between two walks, at the same address.
        bool permanent = false;
    };

    void extend_stack_to(uint64_t stack_pointer);
    uint16_t look_up(uint64_t address);

    wire::Ring* ring_ = nullptr;
    uint64_t walk_ = 0;
    uint64_t stack_top_ = 0;
    uint64_t stack_probed_ = 0;
    uint64_t stack_floor_ = 0;

    uint16_t module_count_ = 1;  // Number 0 means no module.

    std::array<Module, wire::max_modules> modules_;
};

}  // namespace fulcrum::runtime
