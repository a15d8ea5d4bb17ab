// The beginnings and ends of threads and processes, as a trace tells them.
#pragma once

#include <pthread.h>

#include "runtime/trace/writer.h"

namespace fulcrum::runtime {

struct ThreadBlock;

// What the creating thread knows of a new one.
struct Parentage {
    wire::Birth birth = wire::Birth::unknown;
    int32_t pid = 0;
    int32_t tid = 0;
    uint64_t stack_size = 0;  // 0 for the default.

    static Parentage of_thread(const pthread_attr_t* attributes);
    static Parentage of_fork();
    static Parentage of_exec();
};

// Wants signals blocked. `stack_top` is 0 if it is not known.
void begin_tracing_thread(ThreadBlock& block, uint64_t stack_top);
void end_tracing_thread();

// Once the main thread is traced.
void begin_tracing_process();

void trace_leaving(wire::Leaving::How how);

void trace_name(pthread_t thread, const char* name);
void trace_signal_stack();

}  // namespace fulcrum::runtime
