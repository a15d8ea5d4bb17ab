// The process's side of the handshake, and its claims on shared memory.
#pragma once

#include "wire/ring.h"

namespace fulcrum::runtime {

// Gets the run's shared memory and a process key.
bool join_run();

// Zeros take the memory's place, since the program's marks and calls that are still waiting have its address.
void let_go_of_session();

// A forked child has the memory already, and does not wait for an answer.
bool announce_fork();

// Before an exec, after which the socket is all that the process has to go by.
void ensure_collector_in_reach();

// The ring stays this process's until it ends or execs. Null if there is none.
wire::Ring* claim_ring();

}  // namespace fulcrum::runtime
