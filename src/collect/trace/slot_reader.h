// Reads one trace ring, and hands its probes to the thread that is using it. The program may have scribbled on it.
#pragma once

#include "collect/trace/tick_clock.h"
#include "collect/trace/traced_thread.h"

namespace fulcrum::collect {

class SlotReader {
public:
    struct Event {
        wire::TraceEvent type;
        Nanos time;
        uint64_t stack;
        std::string_view bytes;
    };

    // Gets what is not a probe. Returns false for an event that makes no sense.
    using Handler = std::function<bool(SlotReader&, const Event&)>;

    // How far to read. Whatever other threads may depend on is "ordered": events, and switches of stack.
    struct Bounds {
        Nanos ordered;
        Nanos all;
        Nanos window_start;
    };

    SlotReader(wire::TraceRing& ring, TracedProcess& process, const TickClock& clock, const TracedFunctions& functions,
               const Handler& handler)
        : ring_(ring), process_(process), clock_(clock), functions_(functions), handler_(handler) {}

    wire::TraceRing& ring() { return ring_; }
    TracedProcess& process() { return process_; }
    std::unique_ptr<TracedThread>& thread() { return thread_; }

    // Returns the time of the slot at which it stopped, unless that is empty.
    std::optional<Nanos> read(const Bounds& bounds);

    // Steps over a slot that was claimed and is never going to be filled. Returns whether it did.
    bool skip_hole(Nanos now, bool writer_is_gone);

    uint64_t position() const { return position_; }
    uint64_t take_lost();

    // What a probe took here, in picoseconds, if that has just been measured.
    std::optional<uint32_t> take_calibration();

    // Leaves the ring as a new one is.
    void reset();

private:
    wire::Slot& slot_at(uint64_t position) { return ring_.slots[position % wire::TraceRing::capacity]; }
    bool is_filled(uint64_t position) { return __atomic_load_n(&slot_at(position).word, __ATOMIC_ACQUIRE) != 0; }
    bool is_ordered(uint32_t word, uint64_t stack) const;
    void take(const wire::Slot& slot, uint64_t stack, Nanos time, Nanos window_start);
    void take_piece(const wire::Slot& slot);
    void take_event(uint32_t id, uint64_t stack, Nanos time);

    wire::TraceRing& ring_;
    TracedProcess& process_;
    const TickClock& clock_;
    const TracedFunctions& functions_;
    const Handler& handler_;
    std::unique_ptr<TracedThread> thread_;
    uint64_t position_ = 0;
    uint64_t released_ = 0;
    uint64_t senseless_ = 0;
    std::vector<std::array<char, wire::Slot::piece_size>> pieces_;
    uint64_t return_address_ = 0;
    std::vector<uint64_t> calibration_;
    std::pair<uint64_t, Nanos> hole_ = {UINT64_MAX, 0};  // Where, and since when.
};

}  // namespace fulcrum::collect
