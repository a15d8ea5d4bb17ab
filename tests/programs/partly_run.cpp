// Code of which a known part runs, a known number of times.
//
//   partly_run CASE [ARG]
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "processor.h"
#include "work.h"

namespace t {

volatile int sink;
int* volatile nowhere;

[[gnu::always_inline]] inline void inlined(int n) {
    if (n > 100) {
        std::puts("large");  // inlined, missed
    }
    sink = n;  // inlined
}

template <class Number>
SEPARATE void generic(Number n) {
    if (sizeof n == 1) {
        sink = 1;  // one instance
    }
    sink = static_cast<uint8_t>(n);  // every instance
}

SEPARATE void chooses(int n) {
    if (n % 4 == 0) {       // both ways
        std::puts("four");  // quarter
    }
    if (n >= 0) {  // one way
        sink = n + 1;
    }
}

SEPARATE void throws(int n) {
    if (n > 0) throw std::runtime_error("thrown");
}

SEPARATE void never_called() { std::puts("never"); }

[[maybe_unused]] static void removed() {
    std::puts("removed");  // removed
}

SEPARATE void commented(int n) {
    if (n > 100) std::abort();  // LCOV_EXCL_LINE // excluded line
    if (n < -20) {              // LCOV_EXCL_BR_LINE // excluded branch
        // LCOV_EXCL_START
        std::puts("huge");  // excluded section
        // LCOV_EXCL_STOP
    }
}

void flow(const char* /*argument*/) {
    for (int i = 0; i < 12 + sink * 0; ++i) chooses(i);
    inlined(sink);
    inlined(sink + 1);
    generic('a');
    generic(2.0);
    commented(sink);
    try {
        throws(sink);
        std::puts("returned");  // after throw
    } catch (const std::exception&) {
        std::puts("caught");  // caught
    }
}

void crashes(const char* /*argument*/) {
    std::puts("before");  // before crash
    *nowhere = sink;      // crash
    // With no argument, none of which could be got ready early.
    sched_yield();  // after crash
    KEEP_FRAME();
}

void is_killed(const char* /*argument*/) {
    static_cast<void>(std::raise(SIGKILL));  // kill
    std::puts("after");                      // after kill
}

SEPARATE void in_thread(int n) {
    if (n % 2 == 0) {
        sink = n;  // in threads
    }
}

void threads(const char* /*argument*/) {
    std::vector<std::jthread> all;
    all.reserve(4);
    for (int i = 0; i < 4; ++i) {
        all.emplace_back([] {
            for (int n = 0; n < 100'000; ++n) in_thread(n);
        });
    }
}

SEPARATE void in_child() { sink = 2; }

void children(const char* self) {
    for (int i = 0; i < 3; ++i) {
        if (fork() == 0) in_child(), _exit(0);
        wait(nullptr);
    }
    execl(self, self, "flow", nullptr);
}

void loads(const char* library) {
    for (int i = 0; i < 3; ++i) {
        void* handle = dlopen(library, RTLD_NOW);
        reinterpret_cast<void (*)(double)>(dlsym(handle, "enter"))(0.001);
        dlclose(handle);
    }
}

// libc runs this with every signal blocked, so a breakpoint here would be the end.
void has_timer(const char* /*argument*/) {
    static std::atomic<bool> fired;
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD;
    event.sigev_notify_function = [](sigval) {
        fired = true;  // in timer
    };
    timer_t timer = {};
    const itimerspec soon = {{0, 0}, {0, 1000}};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &soon, nullptr);
    while (!fired) usleep(100);
}

SEPARATE int patched() { return sink + 1; }

// As a library of mocks does, it makes its code writable once and writes later.
void patches_itself(const char* /*argument*/) {
    int (*volatile function)() = patched;
    auto* code = reinterpret_cast<volatile unsigned char*>(function);
    const uintptr_t first = reinterpret_cast<uintptr_t>(function) / getpagesize() * getpagesize();
    mprotect(reinterpret_cast<void*>(first), reinterpret_cast<uintptr_t>(function) + returns_7.size() - first,
             PROT_READ | PROT_WRITE | PROT_EXEC);
    std::printf("%d ", function());
    std::printf("%d %d %d\n", code[0], code[1], code[2]);
    for (const unsigned char byte : returns_7) *code++ = byte;
    __builtin___clear_cache(reinterpret_cast<char*>(function), reinterpret_cast<char*>(function) + returns_7.size());
    std::printf("%d\n", function());
}

SEPARATE void early() { sink = 3; }
SEPARATE void always() { sink = 4; }
SEPARATE void late() { sink = 5; }

void waits(const char* /*argument*/) {
    early();
    for (int i = 0; i < 100; ++i) always(), usleep(20'000);
    late();
}

}  // namespace t

int main(int argc, char** argv) {
    const std::map<std::string, void (*)(const char*)> cases = {
        {"flow", t::flow},           {"crashes", t::crashes},
        {"is_killed", t::is_killed}, {"threads", t::threads},
        {"children", t::children},   {"loads", t::loads},
        {"has_timer", t::has_timer}, {"patches_itself", t::patches_itself},
        {"waits", t::waits}};
    if (argc > 9) t::never_called();
    cases.at(argv[1])(argv[2]);
}
