// Replays the operations on locks in order, to tell who waited, for whom, and who woke them.
//
// A lock was contended if another thread had it while this one was asking for it. So nothing is tried or timed in the
// program beyond its own call.
#pragma once

#include <set>

#include "analysis/stream/decoder.h"

namespace fulcrum::analysis {

class LockDecoder {
public:
    explicit LockDecoder(const Decoding& decoding) : decoding_(decoding), filter_(decoding.filter()) {}

    void take(const recording::Operation& operation);
    // Ends the holds that are still open.
    void finish(Nanos end);

private:
    // Who did an operation, and where.
    struct Actor {
        uint32_t thread;
        uint32_t site;
        bool is_selected;  // By the filter.
    };
    struct Hold {
        uint32_t thread;
        uint32_t site;
        Nanos from;
        bool reads;
        Nanos to = 0;
        unsigned depth = 1;
        double share = 1;  // Of its span, for one that stands for many.
        bool is_selected = true;
    };
    // An unlock, a signal, a post or an arrival.
    using Giving = Span::Waker;
    struct State {
        SyncObject object;
        bool was_waited_for = false;
        std::vector<Hold> holds;
        Nanos held_since = 0;
        std::vector<Hold> recent;  // Ended, oldest first.
        std::optional<Giving> last_giving;
        std::set<uint32_t> overtaken;            // Threads whose holds ended before they said so.
        std::vector<uint32_t> arrived;           // At a barrier, in this round.
        std::map<uint32_t, Giving> released_by;  // Those of the last round that have yet to leave.
    };

    State& state_of(const recording::Operation& operation);
    void forget_quiet_objects();
    bool counts(const Actor& actor, Nanos moment) const { return actor.is_selected && filter_.has(moment); }
    void give(State& state, const recording::Operation& operation, const Actor& actor);
    void take_held(State& state, const recording::Operation& operation, const Actor& actor);
    void wait(State& state, const recording::Operation& operation, const Actor& actor);
    static std::vector<Span::Blame> blame(const State& state, const recording::Operation& operation, Nanos began,
                                          Nanos waited, const Actor& actor);
    void count_wait(State& state, Nanos waited, Nanos end, const Actor& actor, const std::optional<Giving>& waker,
                    std::span<const Span::Blame> blamed = {});
    void end_hold(State& state, size_t index, Nanos end);
    static void merge_old_holds(std::vector<Hold>& recent);

    const Decoding& decoding_;
    const Filter& filter_;
    // By image, address and kind, since memory is used again.
    std::map<std::tuple<recording::Id, uint64_t, wire::OperationKind>, State> states_;
    size_t size_after_forgetting_ = 0;
    std::vector<uint32_t> free_numbers_;
    // Threads that a condition has woken, which have wanted their mutex back since then.
    std::unordered_map<uint32_t, Nanos> signalled_at_;
};

}  // namespace fulcrum::analysis
