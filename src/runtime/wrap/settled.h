// Wrappers that settle the causal ledger, and tell a trace. `settle` is one of the function templates of delays.h.
#pragma once

#include "runtime/causal/timed_calls.h"
#include "runtime/trace/spans.h"
#include "runtime/wrap/wrapper.h"

// The site is taken where the lambda is made, in the wrapper's own frame.
#define SETTLING(settle, name, arguments) \
    [=, site = FULCRUM_SITE] { return settle([=] { return next_##name arguments; }, site); }

// `arguments` has `until` for the deadline `d`, which is moved if time ran out while the program was meant to be
// paused.
#define UNTIL(timed_out, name, arguments)                                                      \
    [=, site = FULCRUM_SITE] {                                                                 \
        return waiting_until(                                                                  \
            d, [=](const timespec* until) { return next_##name arguments; }, timed_out, site); \
    }
