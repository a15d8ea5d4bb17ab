// Wrappers that only settle the causal ledger. `kind` is one of the function templates of delays.h.
#pragma once

#include "runtime/delays.h"
#include "runtime/wrap/wrapper.h"

#define SETTLED_AS(result, kind, name, version, parameters, arguments) \
    FULCRUM_WRAP_VERSION(result, name, version, parameters) {          \
        return kind([&] { return next_##name arguments; });            \
    }

#define SETTLED_VERSION(kind, name, version, parameters, arguments) \
    SETTLED_AS(int, kind, name, version, parameters, arguments)
#define SETTLED(kind, name, parameters, arguments) SETTLED_AS(int, kind, name, nullptr, parameters, arguments)
#define TRANSFER(name, parameters, arguments) SETTLED_AS(ssize_t, transferring, name, nullptr, parameters, arguments)
