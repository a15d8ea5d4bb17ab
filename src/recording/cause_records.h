// The records from which findings are made, under the rules of records.h.
#pragma once

#include "recording/record.h"

namespace fulcrum::recording {

enum class KernelEntry : uint8_t { none, system_call, page_fault };

// What a sample saw beyond its stack.
struct Clues {
    enum Flag : uint8_t { writes = 1, is_atomic = 2, has_denormal = 4 };

    KernelEntry entry = KernelEntry::none;
    Id call = 0;    // The name of the system call, if its number is known.
    Id target = 0;  // The name of the file or the peer, if the call's first argument is a descriptor.
    // The call's first argument, or the memory that the fault or the slow instruction was for.
    uint64_t address = 0;
    // What the call returned, plus one, or 0. For a wait in fsync: how many were seen that each followed a new write.
    // For a start-up: the part of its time in user mode.
    uint64_t amount = 0;
    uint8_t flags = 0;
    uint32_t processor = 0;            // Plus one, or 0.
    std::vector<uint64_t> locks = {};  // That the thread held or was waiting for.
    FULCRUM_FIELDS(entry, call, target, address, amount, flags, processor, locks)

    bool has(Flag flag) const { return (flags & flag) != 0; }
};

// A block was picked with the chance 1 - exp(-bytes / interval).
struct BlockTaken : Record<55, Stream::events> {
    Id thread = 0;
    Id stack = 0;
    Nanos time = 0;
    uint64_t address = 0;
    uint64_t bytes = 0;
    uint64_t interval = 0;
    FULCRUM_FIELDS(thread, stack, time, address, bytes, interval)
};

// It may come before the BlockTaken of another thread's that it follows in time.
struct BlockReleased : Record<56, Stream::events> {
    uint32_t pid = 0;
    Nanos time = 0;
    uint64_t address = 0;
    FULCRUM_FIELDS(pid, time, address)
};

// Of a static variable or a field of one, or of a field by the pointer that led to it.
struct DataName : Record<57> {
    uint32_t pid = 0;
    uint64_t address = 0;
    std::string name;
    FULCRUM_FIELDS(pid, address, name)
};

// A later record replaces it.
struct Machine : Record<58> {
    std::vector<uint32_t> processors;  // That a thread may ask for.
    std::vector<uint32_t> given;       // Those that the program started with.
    uint32_t vector_bytes = 0;         // The widest vectors that are worth using.
    uint32_t denormal_cost = 0;        // Of a multiplication, in percent of a usual one's.
    uint32_t quota = 0;                // Of the program's cgroup, in percent of a processor. 0 if it has none.
    Nanos throttled = 0;               // By that quota, summed over processors.
    uint32_t page_bytes = 4096;
    uint32_t cache_line_bytes = 64;
    FULCRUM_FIELDS(processors, given, vector_bytes, denormal_cost, quota, throttled, page_bytes, cache_line_bytes)
};

// For a thread that may run on others than Machine::given. A later record replaces it.
struct Affinity : Record<59> {
    Id thread = 0;
    std::vector<uint32_t> processors;
    FULCRUM_FIELDS(thread, processors)
};

struct ListedInstruction {
    enum Trait : uint8_t { divides_by_invariant = 1 };

    uint32_t offset = 0;  // From Listing::start.
    uint8_t length = 0;
    std::string text;
    uint8_t traits = 0;
    std::vector<Place> places = {};  // As in FramePlaces. Empty if they are those of the instruction before.
    FULCRUM_FIELDS(offset, length, text, traits, places)
};

struct ListedLoop {
    uint32_t first = 0;  // In Listing::instructions.
    uint32_t last = 0;
    // Only for plain arithmetic on arrays, whose passes could be done side by side.
    uint8_t element_bytes = 0;
    uint8_t vector_bytes = 0;  // That one of its instructions works on.
    bool has_reduction = false;
    FULCRUM_FIELDS(first, last, element_bytes, vector_bytes, has_reduction)
};

// The machine code of a function, in a form that needs no knowledge of the processor.
struct Listing : Record<60> {
    Id module = 0;
    uint64_t start = 0;
    std::vector<ListedInstruction> instructions;
    std::vector<ListedLoop> loops;  // In order of `first`.
    bool is_unoptimised = false;
    FULCRUM_FIELDS(module, start, instructions, loops, is_unoptimised)
};

// These come in bursts, so they tell only how the kernel's time divides.
struct KernelSample : Record<61, Stream::events> {
    Id thread = 0;
    Nanos time = 0;
    Id place = 0;
    FULCRUM_FIELDS(thread, time, place)
};

// Places stand in for addresses, which the kernel keeps secret.
struct KernelFunction : Record<62> {
    Id place = 0;
    std::string name;
    FULCRUM_FIELDS(place, name)
};

// What the processor's counters say of a thread's user mode, in the `span` before `time`.
struct Counted : Record<63, Stream::events> {
    Id thread = 0;
    Nanos time = 0;
    Nanos span = 0;
    uint64_t cycles = 0;
    uint64_t instructions = 0;
    uint64_t cache_misses = 0;
    uint64_t branch_misses = 0;
    FULCRUM_FIELDS(thread, time, span, cycles, instructions, cache_misses, branch_misses)
};

}  // namespace fulcrum::recording
