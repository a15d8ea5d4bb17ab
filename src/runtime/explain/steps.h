// Writes a thread's steps: the calls by which it may wait for another thread or let one go on.
#pragma once

#include "runtime/causal/participant.h"
#include "runtime/explain/step_log.h"
#include "runtime/process.h"
#include "wire/plugins/events.h"

namespace fulcrum::runtime {

struct ThreadBlock;
using wire::StepKind;
namespace step_flag = wire::step_flag;

inline bool explains() { return process.explains; }

// First in a new process, so that a replay can leave out what the runtime does before the first step.
void begin_joining_run(Nanos time);
// Wants signals blocked.
void begin_steps(ThreadBlock& block, int32_t tid, uint64_t stack_top);

// Null if the calling thread records no steps just now.
StepLog* step_log();

// One call. It lives in the wrapper's frame, and holds nothing that must be released.
class CallStep : public wire::Step {
public:
    CallStep(StepKind own_kind, Site where, uint64_t own_object = 0, uint64_t own_other = 0);

    // Null if it is not recorded.
    StepLog* log() const { return log_; }

    void end();
    // For a call that came to nothing. If it took no time either, it is a part of the code around it.
    void end_if_long();

private:
    void finish(bool keeps_brief);

    StepLog* log_;
    uint32_t turn_ = 0;
};

// A step that takes no time. It comes before the call, since the thread that it wakes may end the process.
void note_step(StepKind kind, Site site, uint64_t object = 0, uint32_t amount = 0, uint16_t flags = 0);

// Counts a use of a lock or the like. True while the thread has so many that recording each would slow it down.
bool has_step_flood(StepLog& log);
// At a tick. The count alone would notice late.
void end_flood_if_calm(StepLog& log);

// For a thread that the calling one is about to start: the same in each round of a program that starts and joins them.
uint64_t role_for_steps(Site site);

// For a plugin, whose wait begins and ends in different frames.
void begin_library_step(StepKind kind, Site site, Nanos earlier = 0);
void note_effect(StepKind kind, uint64_t object);
void end_library_step();
void note_device_work(const wire::DeviceWork& work, std::string_view name, uint64_t launch, uint64_t announced);

// First in a child, which a signal handler may have forked while a step was being written.
void spare_interrupted_step();
// Before a jump, which may leave for good a frame that was writing.
void abandon_step();

}  // namespace fulcrum::runtime
