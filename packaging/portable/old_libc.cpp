// What the static libraries take from a glibc newer than 2.28. Each program and plugin gets a hidden copy.
#include <link.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>

#define FULCRUM_OLD_LIBC(Result, name, parameters)                                        \
    extern "C" [[gnu::visibility("hidden")]] Result fulcrum_##name parameters asm(#name); \
    Result fulcrum_##name parameters

[[gnu::visibility("hidden")]] char fulcrum_single_threaded asm("__libc_single_threaded") = 0;

FULCRUM_OLD_LIBC(pid_t, gettid, ()) { return static_cast<pid_t>(syscall(SYS_gettid)); }

FULCRUM_OLD_LIBC(uint32_t, arc4random, ()) {
    uint32_t value = 0;
    return getrandom(&value, sizeof value, 0) == sizeof value ? value : 0;
}

FULCRUM_OLD_LIBC(const char*, sigabbrev_np, (int signal)) {
    constexpr std::array names = {"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                                  "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                                  "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                                  "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
    return signal >= SIGHUP && signal <= SIGSYS ? names[signal - 1] : nullptr;
}

FULCRUM_OLD_LIBC(int, pthread_cond_clockwait,
                 (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* deadline)) {
    constexpr int64_t second = 1'000'000'000;
    timespec given = {};
    timespec real = {};
    clock_gettime(clock, &given);
    clock_gettime(CLOCK_REALTIME, &real);
    const int64_t moment =
        (deadline->tv_sec - given.tv_sec + real.tv_sec) * second + deadline->tv_nsec - given.tv_nsec + real.tv_nsec;
    real = {moment / second, moment % second};
    return pthread_cond_timedwait(condition, mutex, &real);
}

// libgcc's unwinder reads only `dlfo_eh_frame`.
FULCRUM_OLD_LIBC(int, _dl_find_object, (void* address, dl_find_object* found)) {
    *found = {.dlfo_map_start = address};
    const auto look = [](dl_phdr_info* module, size_t /*size*/, void* data) {
        auto& result = *static_cast<dl_find_object*>(data);
        int holds = 0;
        result.dlfo_eh_frame = nullptr;
        for (const Elf64_Phdr* segment = module->dlpi_phdr; segment != module->dlpi_phdr + module->dlpi_phnum;
             ++segment) {
            const uint64_t start = module->dlpi_addr + segment->p_vaddr;
            if (segment->p_type == PT_GNU_EH_FRAME) result.dlfo_eh_frame = reinterpret_cast<void*>(start);
            if (segment->p_type == PT_LOAD &&
                reinterpret_cast<uint64_t>(result.dlfo_map_start) - start < segment->p_memsz)
                holds = 1;
        }
        return holds;
    };
    return dl_iterate_phdr(look, found) != 0 ? 0 : -1;
}
