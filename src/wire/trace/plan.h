// How to patch one module. The collector plans as if the module and its trampolines both stood at address 0.
//
// A Plan is followed by its image, which the runtime copies to within a jump's reach of the module, and then by the
// lists that are seldom needed, which stay in shared memory.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "cpu/patching.h"
#include "wire/basics.h"

namespace fulcrum::wire {

enum class ProbeRoutine : uint8_t { with_stack, with_return_address, loader_changed, count_hit, count };

struct Plan;

// The start of an image, which the runtime fills in. A probe's call leads to it, and so to the fields for coverage.
struct ImageHead {
    std::array<void (*)(), static_cast<size_t>(ProbeRoutine::count)> routines;
    uint64_t* hits;
    const Plan* shared_plan;
    uint64_t bias;
};

// For the jump that ends at `end`.
inline void add_to_distance(void* end, uint64_t amount) {
    uint32_t last_bytes = 0;
    char* place = static_cast<char*>(end) - sizeof last_bytes;
    std::memcpy(&last_bytes, place, sizeof last_bytes);
    last_bytes = patching::with_distance_added(last_bytes, static_cast<uint32_t>(amount));
    std::memcpy(place, &last_bytes, sizeof last_bytes);
}

struct CodeSegment {
    uint32_t address;
    uint32_t size;
    uint32_t protection;
};

struct Patch {
    uint32_t address;
    uint8_t size;
    bool reaches_image;  // Its last four bytes are a distance to the image.
    std::array<uint8_t, 6> original;
    std::array<uint8_t, 6> bytes;
};

// One write, within a page, that takes a probe out. Any of them may be made, in any order.
struct Removal {
    uint32_t id;
    uint32_t other_id;  // That must be throttled too. It may be the same.
    uint32_t address;
    bool in_image;
    uint8_t size;
    std::array<uint8_t, 6> bytes;
};

// Where a thread goes on that stands at an instruction which the patches cut off.
struct MovedInstruction {
    uint32_t address;
    uint32_t in_image;
};

// A probe of coverage. Its word is its index.
struct CountingProbe {
    static constexpr uint32_t no_patch = UINT32_MAX;

    // The probes that one patch leads to. It can be undone once all of them have been hit.
    uint32_t first;
    uint32_t end;
    uint32_t patch;
    uint32_t address;  // In the image.

    // What to write over the jump in the image that leads to it. Its size is 0 if the probe can only be jumped over.
    uint32_t shortcut_address;
    uint8_t shortcut_size;
    bool shortcut_reaches_module;
    std::array<uint8_t, 6> shortcut;
};

// A word for each CountingProbe follows, which all processes count in.
struct alignas(cache_line) Hits {
    static constexpr uint64_t never = UINT64_MAX;
    std::atomic<uint64_t> enough;  // To take a probe out.

    uint64_t* counts() { return reinterpret_cast<uint64_t*>(this + 1); }
};

template <class T>
struct PlanList {
    uint32_t offset;  // From the Plan.
    uint32_t count;

    std::span<const T> in(const void* plan) const {
        return {reinterpret_cast<const T*>(static_cast<const char*>(plan) + offset), count};
    }
};

// Lists that are `kept` lie within the image, so they can be found from a copy of the Plan with its image.
struct alignas(64) Plan {
    uint32_t kept_size;          // With this header.
    uint32_t unwind_header;      // The offset of an .eh_frame_hdr for the trampolines, in the image.
    uint32_t hop_unwind_header;  // Of another for the hops, which lie where the module's own rules are of other code.
    PlanList<CodeSegment> segments;
    PlanList<Removal> removals;  // By id, then by place.

    PlanList<uint32_t> distances;  // The offsets in the image of the four bytes that hold a distance to the module.
    PlanList<uint32_t> addresses;  // The offsets in the image of eight-byte addresses in the module.
    PlanList<Patch> patches;
    PlanList<MovedInstruction> moved;

    PlanList<CountingProbe> counting;
    uint32_t hits_offset;

    Hits& hits() const { return *reinterpret_cast<Hits*>(reinterpret_cast<uintptr_t>(this) + hits_offset); }
};

}  // namespace fulcrum::wire
