// Preloaded, it makes the monotonic clock run fast from SKEW_SINCE on, and puts the calendar ahead.
//
// It rewrites the process's own copy of the vDSO, because fulcrum's runtime does not go through libc.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "processor.h"

constexpr int64_t second = 1'000'000'000;
static int64_t since;

static int skewed(clockid_t clock, timespec* time) {
    const long result = call_kernel(SYS_clock_gettime, clock, time);
    if (result != 0) return static_cast<int>(result);
    int64_t now = time->tv_sec * second + time->tv_nsec;
    if (clock == CLOCK_MONOTONIC) now += (now - since) / 2000;
    if (clock == CLOCK_REALTIME) now += second / 4;
    *time = {now / second, now % second};
    return 0;
}

[[gnu::constructor]] static void skew() {
    since = std::strtoll(std::getenv("SKEW_SINCE"), nullptr, 10) * second;
    const auto jump = far_jump_to(reinterpret_cast<uint64_t>(skewed));
    auto* entry =
        static_cast<unsigned char*>(dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), vdso_clock_gettime));
    const int memory = open("/proc/self/mem", O_WRONLY);
    if (pwrite(memory, jump.data(), jump.size(), reinterpret_cast<off_t>(entry)) != std::ssize(jump)) std::abort();
    close(memory);
}
