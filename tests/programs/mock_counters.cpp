// A library for fulcrum itself, which puts software events in the place of the processor's counters.
//
// Cycles and instructions both become nanoseconds, and misses never happen.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

extern "C" long syscall(long number, long a, long b, long c, long d, long e, long f) {
    static const auto real = reinterpret_cast<long (*)(long, ...)>(dlsym(RTLD_NEXT, "syscall"));
    if (number != SYS_perf_event_open) return real(number, a, b, c, d, e, f);
    perf_event_attr event = *reinterpret_cast<const perf_event_attr*>(a);
    if (event.type == PERF_TYPE_HARDWARE) {
        event.type = PERF_TYPE_SOFTWARE;
        event.config = event.config <= PERF_COUNT_HW_INSTRUCTIONS ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY;
    }
    return real(number, &event, b, c, d, e);
}
