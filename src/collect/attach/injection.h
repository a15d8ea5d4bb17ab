// Putting the runtime into a running process, and taking it out of use again. See docs/attach-method.md.
#pragma once

#include <string>

#include "wire/handshake.h"

namespace fulcrum::collect {

struct Injection {
    std::string mode;
    std::string runtime_path;
    bool traces_python = false;
    wire::Ticket ticket = {};
};

// Both throw TargetGone, or Failure with whole sentences about "it". Call them in a thread that ends soon after.
// A process that is in the run already is left as it is.
void make_join(int pid, const Injection& injection);
// Undoes what every copy of the runtime has done whose recording is over.
void make_leave(int pid);

}  // namespace fulcrum::collect
