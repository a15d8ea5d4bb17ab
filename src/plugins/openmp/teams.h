// Follows who works and who waits in OpenMP's teams, whichever runtime tells of it.
#pragma once

#include <atomic>

#include "plugins/plugin.h"

namespace fulcrum::plugins::openmp {

struct Team;

// On the thread that meets the construct.
Team* begin_team(const void* code);
void end_team(Team* team);

// On each thread of the team, of which the one that began it is number 0.
void join_team(Team* team, unsigned number);
bool leads_team();
// A worker may still run the team's tasks after this.
void leave_team();

// Returns what it was before. Tasks run in the middle of waits.
bool set_working(bool works);

// As a task is made, and as one begins to run.
void note_task(bool begins);

// A barrier, or a wait for tasks. Returns what `end_wait` takes.
bool begin_wait(const char* name, const void* code);
void end_wait(bool was_working);

// An address inside the call that returns to `address`.
inline const void* call_before(const void* address) {
    return address != nullptr ? static_cast<const char*>(address) - 1 : nullptr;
}

}  // namespace fulcrum::plugins::openmp
