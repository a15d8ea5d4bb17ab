// What the test programs share: work of a known length, and choosing a case by name.
#pragma once

#include <sched.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <initializer_list>

inline double seconds_on(clockid_t clock) {
    timespec time = {};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// A fixed amount of work, about a millisecond's worth for each unit. A macro, so that it stays on its caller's line.
#define FIXED_WORK(units)                                                                        \
    for (uint64_t state = 1, left = static_cast<uint64_t>((units)*600'000); left != 0; --left) { \
        state = state * 2862933555777941757 + __LINE__;                                          \
        asm volatile("" : "+r"(state));                                                          \
    }

// A fixed amount of the thread's processor time, whatever the machine and the optimisation level. Reading that clock
// lets the scheduler in, so the wall clock, which is never slower, says when to look again.
#define WORK_FOR(seconds)                                                                                 \
    for (double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (seconds), rest = 0;                        \
         (rest = until - seconds_on(CLOCK_THREAD_CPUTIME_ID)) > 0;)                                       \
        for (const double look = seconds_on(CLOCK_MONOTONIC) + rest; seconds_on(CLOCK_MONOTONIC) < look;) \
    FIXED_WORK(0.1)

// With STEADY, other load changes as little as it can: a unit is a millisecond of processor time, and each thread that
// asks has a processor apart from the others'.
#ifdef STEADY
#define WORK(units) WORK_FOR((units) / 1000.0)
constexpr bool is_steady = true;
#else
#define WORK FIXED_WORK
constexpr bool is_steady = false;
#endif

// The first call must come before any thread or process is started.
inline void keep_to_processor(int number) {
    static cpu_set_t allowed;
    static const bool is_known = is_steady && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    for (int processor = 0; is_known && processor < CPU_SETSIZE; ++processor) {
        if (!CPU_ISSET(processor, &allowed) || number-- != 0) continue;
        cpu_set_t one = {};
        CPU_SET(processor, &one);
        sched_setaffinity(0, sizeof one, &one);
    }
}

// Keeps a call from becoming a jump.
#define KEEP_FRAME() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#ifdef __clang__
#define SEPARATE [[gnu::noinline]]
#else
#define SEPARATE [[gnu::noipa]]
#endif

struct Case {
    const char* name;
    void (*run)();
};

inline int run_case(int argc, char** argv, std::initializer_list<Case> cases) {
    static_cast<void>(setvbuf(stdout, nullptr, _IOLBF, 0));
    for (const Case& known : cases) {
        if (argc < 2 || std::strcmp(argv[1], known.name) != 0) continue;
        known.run();
        return 0;
    }
    std::puts("no such case");
    return 2;
}
