// Push and pop: the one way in which the program's regions and the runtime's wrappers mark a stretch of time.
#pragma once

#include <cerrno>

#include "runtime/explain/memory_steps.h"
#include "runtime/leak_sanitizer.h"
#include "runtime/process.h"
#include "runtime/trace/writer.h"

namespace fulcrum::runtime {

inline bool traces() { return process.trace != nullptr; }
inline bool traces_locks() { return traces() && process.trace->locks; }
inline bool traces_io() { return traces() && process.trace->io; }
inline bool traces_memory() { return traces() && process.trace->memory; }

// LeakSanitizer judges a block by its direct caller, which must not be a wrapper.
inline bool traces_allocations() { return traces_memory() && register_leak_root == nullptr; }

inline uint64_t as_object(const volatile void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

struct Outcome {
    bool failed = false;
    uint64_t amount = 0;
    uint64_t object = 0;  // If it was not known at the push.
};

// `frame` is an address in the wrapper's frame, by which a cancellation or a jump out of it is noticed. A region has
// none, since it may end in another function.
void push(wire::OperationKind kind, const char* name, uint64_t object = 0, const void* frame = nullptr);
void pop(wire::OperationKind kind, const char* name, const void* frame = nullptr, Outcome outcome = {});

void instant(wire::OperationKind kind, bool gives, uint64_t object, uint64_t amount = 0);

// Apart from its wrapper, which can then end in a tail call when nothing is traced.
template <class Call, class Judge>
[[gnu::noinline]] auto spanning(wire::OperationKind kind, const char* name, uint64_t object, Call call, Judge judge) {
    const char frame = 0;
    push(kind, name, object, &frame);
    const auto result = call();
    pop(kind, nullptr, &frame, judge(result));
    return result;
}

// A call that takes a lock or waits for another thread.
template <class Call>
auto taking(wire::OperationKind kind, const char* name, uint64_t object, Call call, Site site = FULCRUM_SITE) {
    if (explains()) return explain_taking(kind, object, call, site);
    if (wire::is_lock(kind) ? !traces_locks() : !traces()) return call();
    return spanning(kind, name, object, call, [=](auto result) {
        const bool has_it = result == 0 || (wire::is_held(kind) && result == EOWNERDEAD) ||
                            (kind == wire::OperationKind::barrier && result == PTHREAD_BARRIER_SERIAL_THREAD);
        return Outcome{!has_it};
    });
}

// Told before the call, so that it comes before the end of any wait that the call ends.
template <class Call>
auto giving(wire::OperationKind kind, uint64_t object, Call call, bool to_all = false, Site site = FULCRUM_SITE) {
    if (explains()) note_giving(kind, object, site, to_all);
    if (traces_locks()) instant(kind, true, object);
    return call();
}

}  // namespace fulcrum::runtime
