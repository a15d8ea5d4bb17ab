// Writing to the calling thread's trace ring. Safe in a signal handler, even one that interrupts it.
#pragma once

#include <span>
#include <string_view>

#include "cpu/ticks.h"
#include "wire/trace/events.h"
#include "wire/trace/ring.h"

namespace fulcrum::runtime {

// On a page that the kernel clears in a child, which must not write to its parent's ring.
struct Writer {
    uint64_t cursor;  // In bytes, and never wrapped.
    uint64_t limit;   // Up to here, a probe need not ask for room.
    wire::Slot* slots;
    wire::TraceRing* ring;
    uint64_t read_when_stalled;  // Plus one.
};

struct Tracing {
    Writer* writer;
    bool off;
    wire::StackBounds stack;
};

extern constinit thread_local Tracing tracing asm("fulcrum_tracing");

// Starts and ends the calling thread's use of `writer`.
void attach_writer(Writer& writer, wire::TraceRing& ring);
void detach_writer();

// False if there is to be no event. Also adopts an unknown thread, and takes out the probes of throttled functions.
bool make_room() asm("fulcrum_make_room");
inline bool has_room() { return tracing.writer->cursor < tracing.writer->limit || (!tracing.off && make_room()); }

void wake_collector();

// Waits while `condition` holds. False if the collector died, or seemed stopped for as long as `patience`.
bool wait_for_collector(const std::atomic<uint32_t>& word, uint32_t while_equal, Nanos patience);

void emit_probe(wire::Probe probe, uint64_t stack);

// Records the time since `ticks` as the profiler's own.
inline void emit_pause_since(uint64_t ticks) { emit_probe(wire::Probe::pause, wire::read_ticks() - ticks); }

using EventPart = std::span<const std::byte>;
bool emit_parts(wire::TraceEvent type, uint64_t stack, std::initializer_list<EventPart> parts);

// At most wire::longest_text of it.
EventPart text_part(const char* text);

template <class Event>
bool emit(const Event& event, uint64_t stack = 0, EventPart tail = {}, EventPart rest = {}) {
    return emit_parts(Event::type, stack, {std::as_bytes(std::span(&event, 1)), tail, rest});
}

}  // namespace fulcrum::runtime
