// Waits inside MPI and OpenMP, which plugins tell of. docs/causal-method.md explains how delays cross between hosts.
#pragma once

#include "wire/causal/job_link.h"

namespace fulcrum::runtime {

Nanos begin_library_wait();
void end_library_wait(Nanos began);

wire::Moment job_moment();
// Sets the thread's virtual time to what it would be if `cause` had come at its own virtual time.
void end_wait_for_rank(wire::Moment entered, wire::Moment cause);

}  // namespace fulcrum::runtime
