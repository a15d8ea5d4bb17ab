// Replays the operations on locks in order, to tell who waited, for whom, and who woke them.
//
// A lock was contended if another thread had it while this one was asking for it. So nothing is tried or timed in the
// program beyond its own call.
#pragma once

#include <set>

#include "analysis/filter.h"
#include "analysis/trace/sites.h"

namespace fulcrum::analysis {

// A wait or a hold, as far as the filter has it.
struct LockSpan {
    bool is_hold;
    wire::Subject subject;
    recording::Id image;
    uint64_t address;
    size_t thread;
    size_t site;
    Nanos from;
    Nanos to;
    std::optional<size_t> waker = {};
    Nanos woken_at = 0;
};

class LockTotals {
public:
    using Listener = std::function<void(const LockSpan&)>;

    explicit LockTotals(const Filter& filter, Listener listener = {})
        : filter_(filter), listener_(std::move(listener)) {}

    void add(const recording::Operation& operation, const Actor& actor);

    // Ends the holds that are still open, and keeps what is worth reporting.
    void end_recording(const Catalog& catalog, Nanos end, std::vector<Lock>& locks);

private:
    struct Hold {
        size_t thread;
        size_t site;
        Nanos from;
        bool reads;
        Nanos to = 0;
        unsigned depth = 1;
        double share = 1;  // Of its span, for one that stands for many.
        bool is_selected = true;
    };

    struct Giving {
        size_t thread;
        size_t site;
        Nanos time;
    };

    struct State {
        Lock row;
        recording::Id image = 0;
        std::vector<Hold> holds;
        Nanos held_since = 0;
        std::vector<Hold> recent;  // Ended, oldest first.
        std::optional<Giving> last_giving;
        std::set<size_t> overtaken;            // Threads whose holds ended before they said so.
        std::vector<size_t> arrived;           // At a barrier, in this round.
        std::map<size_t, Giving> released_by;  // Those of the last round that have yet to leave.
    };

    bool counts(const Actor& actor, Nanos moment) const { return actor.is_selected && filter_.has(moment); }
    void give(State& state, const recording::Operation& operation, const Actor& actor);
    void take_held(State& state, const recording::Operation& operation, const Actor& actor);
    void wait(State& state, const recording::Operation& operation, const Actor& actor);
    static bool blame(State& state, const recording::Operation& operation, Nanos began, Nanos waited,
                      const Actor& actor);
    void count_wait(State& state, Nanos waited, Nanos end, const Actor& actor, const std::optional<Giving>& waker);
    void end_hold(State& state, size_t index, Nanos end);
    static void merge_old_holds(std::vector<Hold>& recent);

    const Filter& filter_;
    Listener listener_;
    // By image, address and kind, since memory is used again.
    std::map<std::tuple<recording::Id, uint64_t, wire::Subject>, State> states_;
    size_t size_after_tidying_ = 0;
    // Threads that a condition has woken, which have wanted their mutex back since then.
    std::unordered_map<size_t, Nanos> signalled_at_;
};

}  // namespace fulcrum::analysis
