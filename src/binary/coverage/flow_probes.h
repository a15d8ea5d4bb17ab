// Places the probes that tell how often one function's instructions ran, and its branches went each way.
//
// A *run* is a stretch of instructions with one way in, and no call or jump but its last. Each probe is put where it
// costs nothing while it waits for its hit, if there is such a place. What has no room follows from its neighbours.
#pragma once

#include <map>

#include "binary/coverage/formulas.h"
#include "binary/patch/traced_set.h"
#include "binary/patch/windows.h"

namespace fulcrum::binary {

class FlowProbes {
public:
    enum When : uint8_t { reached, taken, not_taken };
    struct Probe {
        Count count;
        uint32_t hop = 0;  // For a short branch that stays in place.
    };
    using Probes = std::map<std::pair<uint32_t, When>, Probe>;

    // `padding` gives only hops that cost no code anything, in this function or another.
    FlowProbes(Body body, Formulas& formulas, Windows::Lender neighbours, Windows::Lender padding);

    const FunctionBody& body() const { return *body_; }
    Windows& windows() { return windows_; }
    const Probes& probes() const { return probes_; }

    // Both are best called for the whole function before anything is asked.
    // A fault before a new line would leave that line out, so it may need a probe of its own.
    void begin_line(uint32_t step) { begins_line_[step] = true; }
    void prepare_branches(std::vector<uint32_t> steps);

    Count count_at(uint32_t step);
    Count count_of_edge(uint32_t branch, When way);
    Count calls();

    // The step after the last of the run that `step` is in.
    uint32_t end_of_run(uint32_t step) const;

private:
    // Where a probe could go that counts the steps from some place on.
    struct Room {
        uint32_t step = FunctionBody::none;
        bool needs_window = false;
    };

    bool falls_into(uint32_t step) const;
    bool begins_run(uint32_t step) const;
    uint32_t start_of_run(uint32_t step) const;
    bool has_unknown_sources(uint32_t head) const;
    uint32_t destination_of(uint32_t branch, When way) const;
    bool is_counted_at_destination(uint32_t branch, When way);

    Room find_room(uint32_t from, uint32_t end);
    Count add(uint32_t step, When when, uint32_t hop = 0);
    Count add_in(Room room, uint32_t end);
    Count add_on_edge(uint32_t branch, When way);
    bool cover_branch(uint32_t branch);

    void count_run(uint32_t head);
    Count count_without_room(uint32_t head, uint32_t end);
    std::vector<Count> counts_of_jumps_to(uint32_t head);

    Body body_;
    Formulas& formulas_;
    Windows windows_;
    Windows::Lender padding_;
    Probes probes_;
    std::vector<bool> begins_line_;
    std::vector<std::optional<Count>> counts_;  // By step.
};

}  // namespace fulcrum::binary
