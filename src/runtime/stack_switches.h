// Routines in the processor's cpu/runtime/context.S.
#pragma once

#include <cstdint>

extern "C" {
// Calls `function(argument)` on the stack that ends at `top`.
void fulcrum_call_on_stack(void* argument, void (*function)(void*), void* top);

// The same in a new thread that has a copy of the table of descriptors, and nothing of libc's. Waits for it to end.
void fulcrum_call_in_thread(void* argument, void (*function)(void*), void* top);

// Sets the signal mask. A signal that was pending is delivered at `fulcrum_mask_restored`.
void fulcrum_restore_mask(const uint64_t* mask);
extern const char fulcrum_mask_restored[];
}
