#include "runtime/trace/writer.h"

#include <linux/futex.h>

#include "cpu/runtime/probes.h"
#include "runtime/process.h"
#include "runtime/program_signal.h"
#include "runtime/thread.h"
#include "runtime/trace/modules.h"

namespace fulcrum::runtime {
namespace {

using wire::Slot;

constexpr uint64_t ring_bytes = sizeof(wire::TraceRing::slots);
constexpr uint64_t largest_grant = 32 * uint64_t{1024};
// Room is asked for once for a whole event, and signal handlers may come between the asking and the writing.
constexpr uint64_t spare = 32 * uint64_t{1024};
constexpr Nanos patience_for_room = 10 * second;

static_assert(offsetof(Writer, limit) == 8 && offsetof(Writer, slots) == 16 && offsetof(Tracing, off) == 8 &&
                  ring_bytes == 16 << 17,
              "cpu/runtime/probes.S has these numbers");

constinit Writer no_writer = {};

void put(Writer& writer, Slot slot) {
    slot.publish_in(writer.slots[fetch_add_for_signals(writer.cursor, sizeof slot) % ring_bytes / sizeof slot]);
}

// libc blocks its own cancellation signal only until a new thread is ready for its routine, which will be ours.
bool is_starting_in_libc() {
    uint64_t mask = 0;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof mask);
    return (mask & cancellation_bit) != 0;
}

uint64_t backlog(const Writer& writer) { return saturating_sub(writer.cursor, writer.ring->read * sizeof(Slot)); }
bool is_full(const Writer& writer) { return backlog(writer) + largest_grant + spare > ring_bytes; }

// Counts naps, not time, so that being stopped along with the collector uses up no patience.
bool wait_for_room(Writer& writer) {
    constexpr Nanos length = 50 * microsecond;
    for (Nanos waited = 0; is_full(writer); waited += 2 * length) {
        if (!recording()) return false;
        if (waited >= patience_for_room) {
            writer.read_when_stalled = writer.ring->read + 1;
            return false;
        }
        nap(length);
    }
    return true;
}

// A thread that says little touches few pages. Faults taken here count as the profiler's time, not the program's.
void grant(Writer& writer) {
    const uint64_t amount = std::clamp<uint64_t>(writer.cursor, least_page_size, largest_grant);
    if (writer.cursor < ring_bytes) {
        const uint64_t start = writer.cursor / page_size() * page_size();
        raw_syscall(SYS_madvise, &writer.slots[start / sizeof(Slot)],
                    std::min(amount + page_size(), ring_bytes - start), MADV_POPULATE_WRITE);
    }
    writer.limit = writer.cursor + amount - sizeof(Slot);
}

}  // namespace

constinit thread_local Tracing tracing = {&no_writer, false, {}};

void attach_writer(Writer& writer, wire::TraceRing& ring) {
    writer.ring = &ring;
    writer.slots = ring.slots.data();
    tracing.writer = &writer;
    tracing.off = false;
}

void detach_writer() {
    tracing.off = true;
    tracing.writer = &no_writer;
}

bool make_room() {
    const uint64_t began = wire::read_ticks();
    if (this_thread.state == ThreadState::unknown && recording() && is_starting_in_libc()) return false;
    // Until the thread has a writer, traced code that the runtime itself runs must not come back here.
    if (tracing.writer->ring == nullptr) tracing.off = true;
    if (recording()) enabled_thread();
    if (!recording() || tracing.writer->ring == nullptr) {
        tracing.off = true;
        if (process.phase == Phase::finalized) remove_all_probes();
        return false;
    }
    Writer& writer = *tracing.writer;
    if (writer.read_when_stalled == writer.ring->read + 1) {
        writer.ring->lost.fetch_add(1, std::memory_order_relaxed);
        return false;
    }
    const InternalScope internal;
    remove_throttled_probes();
    // Early on, so that the collector finds the hot functions before they have cost much.
    if (backlog(writer) >= largest_grant) wake_collector();
    if (!wait_for_room(writer)) {
        writer.ring->lost.fetch_add(1, std::memory_order_relaxed);
        return false;
    }
    grant(writer);
    const uint64_t now = wire::read_ticks();
    put(writer, Slot::of(wire::probe_word(wire::Probe::pause), now - began, now));
    return true;
}

void wake_collector() {
    std::atomic<uint32_t>& doorbell = process.control().trace.doorbell;
    if (doorbell.load(std::memory_order_relaxed) == 0 && doorbell.exchange(1) == 0)
        raw_syscall(SYS_futex, &doorbell, FUTEX_WAKE, 1);
}

bool wait_for_collector(const std::atomic<uint32_t>& word, uint32_t while_equal, Nanos patience) {
    constexpr timespec length = {0, 10 * millisecond};
    for (Nanos waited = 0; word == while_equal; waited += length.tv_nsec) {
        if (waited >= patience || !recording()) return false;
        wake_collector();
        raw_syscall(SYS_futex, &word, FUTEX_WAIT, while_equal, &length);
    }
    return true;
}

void emit_probe(wire::Probe probe, uint64_t stack) {
    const uint64_t ticks = wire::read_ticks();
    if (has_room()) put(*tracing.writer, Slot::of(wire::probe_word(probe), stack, ticks));
}

EventPart text_part(const char* text) {
    size_t size = 0;
    while (text != nullptr && size < wire::longest_text && text[size] != '\0') ++size;
    return std::as_bytes(std::span(text, size));
}

bool emit_parts(wire::TraceEvent type, uint64_t stack, std::initializer_list<EventPart> parts) {
    if (!has_room()) return false;
    Writer& writer = *tracing.writer;
    Slot piece = {0, 0, wire::probe_word(wire::Probe::piece)};
    uint32_t size = 0;
    for (EventPart part : parts) {
        for (; size % Slot::piece_size == 0 && part.size() >= Slot::piece_size;
             part = part.subspan(Slot::piece_size), size += Slot::piece_size) {
            uint64_t first = 0;
            uint32_t rest = 0;
            __builtin_memcpy(&first, part.data(), sizeof first);
            __builtin_memcpy(&rest, part.data() + sizeof first, sizeof rest);
            put(writer, {first, rest, piece.word});
        }
        while (!part.empty()) {
            const size_t filled = size % Slot::piece_size;
            const size_t taken = std::min(part.size(), Slot::piece_size - filled);
            std::memcpy(reinterpret_cast<std::byte*>(&piece) + filled, part.data(), taken);
            part = part.subspan(taken);
            if ((size += taken) % Slot::piece_size == 0) put(writer, piece);
        }
    }
    if (size % Slot::piece_size != 0) put(writer, piece);
    const uint32_t id = static_cast<uint32_t>(type) << wire::event_size_bits | size;
    put(writer, Slot::of(wire::probe_word(wire::Probe::event, id), stack, wire::read_ticks()));
    return true;
}

}  // namespace fulcrum::runtime
