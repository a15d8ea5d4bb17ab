// Tells the collector of each module as the loader maps it, and patches it before any of its code has run.
#pragma once

#include <cstdint>

#include "runtime/trace/patches.h"

namespace fulcrum::runtime {

// At start-up, and then from a probe on the breakpoint that the loader keeps for debuggers. Wrapping dlopen would hide
// its caller, whose run path it searches, and would come after the new module's constructors.
void loader_changed() asm("fulcrum_loader_changed");

// The thread that was writing code was not forked.
void forget_parent_patching();

// A forked child has the patches already.
void announce_inherited_modules();

// Wants signals blocked. Leaves the work to a later call if another thread is busy with the modules.
void remove_throttled_probes();

// The same for all probes, once the recording is over.
void remove_all_probes();

// These three are for when all threads are gathered. The first gives the modules their own code back, unless
// a thread was stopped while it wrote to it.
bool undo_patches();
// Once no thread is in a trampoline.
void forget_modules();
// Where a thread that was about to run the instruction at `address` must go on.
uint64_t place_after_patching(uint64_t address);

// Safe in a signal handler.
std::optional<PatchedCode> patched_code_at(uint64_t address);

// Changes whenever a module is unloaded.
uint64_t module_generation();

}  // namespace fulcrum::runtime
