// Says what each step needs of others. Most needs are of one kind: a counter must have been given to so many times.
// A need is never more than had been given when the step really ended, so a replay can always meet it.
#pragma once

#include "analysis/explain/graph.h"
#include "analysis/explain/model.h"

namespace fulcrum::analysis::explain {

// The order in which a step's links come.
enum class Phase : uint8_t { choosing, giving, taking, taken, ending };

// An Op, packed, since there may be tens of millions.
struct Link {
    uint16_t step;  // In its batch.
    Op::Kind kind;
    uint8_t phase : 4;
    uint8_t readings : 4;
    uint32_t subject;
    uint32_t value;
};

struct Give {
    Nanos time = 0;
    uint32_t step = 0;
    Phase phase = Phase::giving;
};

struct Counter {
    uint32_t id = 0;
    std::vector<Give> gives;  // In order of time.

    uint32_t given_by(Nanos time) const {
        return static_cast<uint32_t>(std::ranges::upper_bound(gives, time, {}, &Give::time) - gives.begin());
    }
};

using StepList = std::span<const uint32_t>;

class Links {
public:
    explicit Links(Graph& own_graph) : graph(own_graph), steps(own_graph.steps) {}

    Give give_at(uint32_t step) const { return {steps[step].began, step}; }
    Give give_after(uint32_t step) const { return {steps[step].ended, step, Phase::ending}; }

    // Of `list`, those of this kind that did not fail, in the order in which they ended.
    std::vector<uint32_t> select(StepList list, StepKind kind) const;
    Counter counter(std::vector<Give> gives, Readings readings = Readings::both);
    Counter counter_of(StepList list, StepKind kind);

    void need(uint32_t step, const Counter& counter, uint32_t count, Readings readings = Readings::both);
    void need_all(uint32_t step, const Counter& counter) { need(step, counter, UINT32_MAX); }
    void edge(Give from, uint32_t to, Readings readings = Readings::both) {
        need(to, counter({from}, readings), 1, readings);
    }
    // For the step that begins a strand. Its start-up becomes its own time.
    void start(Give from, uint32_t to);
    // Only says what ended a wait, for one that the replay follows in another way.
    void explain(uint32_t step, Give by);

    // The poll that came just before the step, if it had news.
    uint32_t poll_before(uint32_t step) const;
    // Like `need`, and that poll waits for the first of what the step takes.
    void need_after_poll(uint32_t step, const Counter& counter, uint32_t count, Readings readings = Readings::both);

    // If several threads take from the counter and it is not they who refill it, they are a pool: whichever comes
    // first in a replay does the next job. A job begins at each of `takes`, which are in their recorded order.
    void pool_if_shared(StepList takes, const Counter& counter);

    void add(uint32_t step, Phase phase, Op op) {
        batches[step / steps_in_batch].push_back({static_cast<uint16_t>(step % steps_in_batch), op.kind,
                                                  static_cast<uint8_t>(phase), static_cast<uint8_t>(op.readings),
                                                  op.subject, op.value});
    }

    Graph& graph;
    std::vector<Step>& steps;
    bool has_opaque_process = std::ranges::any_of(graph.strands, &Strand::is_opaque);
    // By step, so that each can be sorted in the cache, and freed once it has been used.
    static constexpr uint32_t steps_in_batch = 1 << 15;
    std::vector<std::vector<Link>> batches = std::vector<std::vector<Link>>(steps.size() / steps_in_batch + 1);
    uint32_t counters = 0;
    uint32_t locks = 0;
    std::vector<uint32_t> pool_sizes;
};

// Each takes all the steps on one object, strand after strand.
void link_semaphore(Links& links, StepList list);
void link_barrier(Links& links, StepList list);
void link_futex(Links& links, StepList list);
void link_team(Links& links, StepList list);
void link_effects(Links& links, StepList list);

// A thread's hold of a mutex, through any waits on conditions inside it.
struct CriticalSection {
    uint32_t lock;
    uint32_t unlock;  // Or the last step that it took.
};

// `list` has the waits on conditions that let go of it too. Returns the sections in the order of their steps.
std::vector<CriticalSection> link_lock(Links& links, StepList list);
// It was woken, or timed out, and went straight back to waiting.
bool waits_again(const Graph& graph, uint32_t await);
void link_condition(Links& links, StepList list, std::span<const CriticalSection> sections);

// Returns the strands that run jobs side by side, and start another whenever any ends.
std::set<uint32_t> link_processes(Links& links);

// Adds to `peers` the channels that were connected.
void link_listener(Links& links, StepList list, std::unordered_map<uint32_t, uint32_t>& peers);
// The writes and closes of `written`, and the reads of `read`.
void link_stream(Links& links, StepList written, StepList read, const std::set<uint32_t>& job_runners);
void link_unread_stream(Links& links, StepList written);

// Last of all, for the waits that no rule has explained.
void judge_other_waits(Links& links);

// All of the above.
Links link_steps(Graph& graph);

}  // namespace fulcrum::analysis::explain
