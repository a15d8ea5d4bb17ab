// A thread's trace: a ring of fixed slots in shared memory, with one writer and one reader.
//
// - The writer claims a slot with one instruction, so a signal handler can write in the middle of a probe.
// - A slot counts once its word is not zero, so a writer that is killed loses nothing. The reader zeroes what it reads.
// - A full ring makes the writer wait, but not for a collector that is dead or stopped.
#pragma once

#include <array>
#include <atomic>

#include "wire/basics.h"

namespace fulcrum::wire {

enum class Probe : uint8_t {
    none,
    entry,
    exit,
    tail,            // An exit by a jump. The id is of the function that it goes to, if that is known and traced.
    return_address,  // Comes just before a `tail` whose end only the caller can see. Has it in place of the stack.
    resume,          // The function that owns this stack pointer is running, so everything deeper has ended.
    library_call,    // A `resume` will tell its end.
    library_jump,    // Nothing will, unless it continues a `tail`.
    calibration,
    pause,  // The profiler has just taken the clock ticks that stand in place of the stack.
    piece,  // Twelve bytes of the next event.
    event,  // The id has its type and size.
    visit,  // Only in a causal run: a line or an inlined call has begun.
};

// A word holds its Probe in four bits, then five for `pushed`, then the id.
constexpr unsigned id_bits = 23;
constexpr uint32_t most_ids = 1U << id_bits;

// For a probe that runs with more on the stack than at the moment which it stands for, such as just inside a call.
// Where calls push nothing, probes take 8 off the stack pointer, so that a call seems to.
constexpr uint32_t most_pushed = 31 * 8;
constexpr uint32_t with_pushed(uint32_t word, uint32_t bytes) { return word + (bytes / 8 << id_bits); }
constexpr uint32_t pushed_of(uint32_t word) { return (word >> id_bits) % 32 * 8; }

constexpr uint32_t probe_word(Probe probe, uint32_t id = 0) { return static_cast<uint32_t>(probe) << 28 | id; }
constexpr Probe probe_of(uint32_t word) { return static_cast<Probe>(word >> 28); }
constexpr uint32_t id_of(uint32_t word) { return word % most_ids; }

constexpr uint64_t low_48_bits = (uint64_t{1} << 48) - 1;

// cpu/runtime/probes.S writes these too.
struct Slot {
    uint64_t stack_and_ticks;  // The stack pointer, and above its 48 bits, bits 32 to 47 of the clock.
    uint32_t low_ticks;
    uint32_t word;

    static constexpr size_t piece_size = 12;

    static Slot of(uint32_t word, uint64_t stack, uint64_t ticks) {
        return {(stack & low_48_bits) | ticks >> 32 << 48, static_cast<uint32_t>(ticks), word};
    }
    uint64_t stack() const { return stack_and_ticks & low_48_bits; }
    uint64_t ticks() const { return stack_and_ticks >> 48 << 32 | low_ticks; }

    void publish_in(Slot& place) const {
        place.stack_and_ticks = stack_and_ticks;
        place.low_ticks = low_ticks;
        __atomic_store_n(&place.word, word, __ATOMIC_RELEASE);
    }
};

struct TraceRing {
    static constexpr size_t capacity = 1 << 17;

    alignas(cache_line) std::atomic<uint64_t> read;  // In slots.
    alignas(cache_line) std::atomic<uint64_t> lost;

    alignas(largest_page_size) std::array<Slot, capacity> slots;
};

struct TraceControl {
    static constexpr size_t most_throttled = 1 << 16;

    bool enabled;
    bool locks;
    bool io;
    bool memory;
    bool begins_stopped;

    // A futex that wakes the collector.
    alignas(cache_line) std::atomic<uint32_t> doorbell;

    // How often a process has been about to start or stop its recording, which affects all of its rings.
    std::atomic<uint32_t> switches;

    // The functions whose probes every process should take out. Only ever grows.
    alignas(cache_line) std::atomic<uint32_t> throttled_count;
    std::array<uint32_t, most_throttled> throttled;
};

}  // namespace fulcrum::wire
