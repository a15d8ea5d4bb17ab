// A run as a list of simple operations for each thread, which can be replayed with some of them shortened.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace fulcrum::analysis::explain {

// Where a rule had to be learnt there are two readings of the run. The strict one keeps more of the recorded order.
enum class Readings : uint8_t { usual = 1, strict = 2, both = 3 };

struct Op {
    enum Kind : uint8_t {
        // These have a mix and a time.
        work,
        delay,
        displaced,  // By something other than the run, such as the profiler.
        unknown_wait,
        waking,  // Only after a wait that did block.
        // A counter, and for `take` the count that it must have reached.
        give,
        take,
        // A lock.
        acquire,
        acquire_shared,
        release,
        next_job,  // A pool, and which of its jobs follows.
        stop,
        finish,
    };

    Op(Kind own_kind, Readings own_readings = Readings::both, uint32_t own_subject = 0, uint32_t own_value = 0)
        : kind(own_kind), readings(own_readings), subject(own_subject), value(own_value) {}
    static Op timed(Kind kind, uint32_t mix, double time) {
        return {kind, Readings::both, mix, std::bit_cast<uint32_t>(static_cast<float>(time))};
    }

    bool is_timed() const { return kind <= waking; }
    float time() const { return std::bit_cast<float>(value); }

    Kind kind;
    Readings readings;
    bool wakes_as_usual = false;  // It did not block in the recording, so its own time to wake is not known.
    bool may_be_wait = false;     // It is the work of a process whose calls were not seen.
    uint32_t subject;
    uint32_t value;
};

struct Model {
    std::vector<Op> ops;
    std::vector<uint32_t> starts;              // Of the strands.
    std::vector<std::vector<uint32_t>> pools;  // Where each of their jobs begins.
    uint32_t counters = 0;
    uint32_t locks = 0;
    uint32_t processors = 1;
    double supply = 1;  // The share of them that it gets while it wants more.
    double usual_waking = 0;
    double displaced = 0;  // In all.
    bool has_two_readings = false;
    bool has_unknown_waits = false;
};

class Links;
class Segments;

// Uses up the links and the steps.
Model build_model(Links& links, const Segments& segments);

}  // namespace fulcrum::analysis::explain
