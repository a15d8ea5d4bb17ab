// Time that is easy for a sampler to miss or to misplace. Each case prints the processor seconds that it used.
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "processor.h"
#include "work.h"

static char** arguments;

SEPARATE void busy(double seconds) { WORK_FOR(seconds); }

SEPARATE void brief() { WORK(0.7); }
void short_threads() {
    for (int i = 0; i < 2000; ++i) std::thread(brief).join();
}

SEPARATE void read_zeros() {
    static char buffer[1 << 20];
    static const int zeros = open("/dev/zero", O_RDONLY);
    for (const double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.05;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;) {
        if (read(zeros, buffer, sizeof buffer) < 0) std::exit(1);
    }
}
void half_in_kernel() {
    for (int i = 0; i < 10; ++i) read_zeros(), busy(0.05);
}

SEPARATE void huge_frame() {
    volatile char frame[2 << 20];
    frame[0] = 0;
    busy(0.3);
    frame[1] = frame[0];
}

SEPARATE void recurse(int depth) {
    depth == 0 ? busy(0.2) : recurse(depth - 1);
    KEEP_FRAME();
}

SEPARATE void realigned(size_t size) {
    alignas(256) volatile char aligned[256] = {};
    static_cast<volatile char*>(__builtin_alloca(size))[0] = aligned[0];
    busy(0.2);
    KEEP_FRAME();
}

void in_signal_handler() {
    struct sigaction action = {};
    action.sa_handler = [](int) { busy(0.2), KEEP_FRAME(); };
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, nullptr);
    static_cast<void>(raise(SIGUSR1));
}

// Only the wall clock is read without the kernel, but under load it would leave little time beside the start-up's.
void in_vdso() {
    for (const double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.3; seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;) {
        for (const double look = seconds_on(CLOCK_MONOTONIC) + 0.05; seconds_on(CLOCK_MONOTONIC) < look;) {
        }
    }
}

// Two builds of plugin.cpp in turn, which the loader puts at the same address.
void plugins() {
    for (int i = 0; i < 20; ++i) {
        void* library = dlopen(arguments[2 + i % 2], RTLD_NOW);
        reinterpret_cast<void (*)(double)>(dlsym(library, "enter"))(0.02);
        dlclose(library);
    }
}

void jit_code() {
    void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memcpy(page, counts_down.data(), counts_down.size());
    __builtin___clear_cache(static_cast<char*>(page), static_cast<char*>(page) + counts_down.size());
    std::printf("%d ", getpid());
    // Each name is new code in the same place.
    char** name = &arguments[2];
    do {
        if (*name != nullptr)
            std::ofstream("/tmp/perf-" + std::to_string(getpid()) + ".map", std::ios::app)
                << page << " " << std::hex << counts_down.size() << " " << *name++ << "\n";
        for (const double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.3;
             seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;)
            reinterpret_cast<void (*)()>(page)();
    } while (*name != nullptr);
}

void named_threads() {
    std::thread worker([] { pthread_setname_np(pthread_self(), "cruncher"), busy(0.2); });
    std::thread sleeper([] { pthread_setname_np(pthread_self(), "dozer"), usleep(300'000); });
    worker.join();
    sleeper.join();
}

void lambdas_and_destructors() {
    const auto first = [] { WORK_FOR(0.1); };   // first lambda
    const auto second = [] { WORK_FOR(0.2); };  // second lambda
    std::thread(first).join();
    std::thread(second).join();
    pthread_key_t key = 0;
    pthread_key_create(&key, [](void*) { busy(0.1); });
    std::thread(pthread_setspecific, key, &key).join();
}

SEPARATE void child_work() { busy(0.1), KEEP_FRAME(); }

// Eight ways to have child_work done, most with an empty environment.
void every_kind_of_child() {
    const std::string self = arguments[0];
    char word[] = "child";
    char* const words[] = {arguments[0], word, nullptr};
    char* const nothing[] = {nullptr};
    if (fork() == 0) child_work(), _exit(0);
    if (fork() == 0) execle(words[0], words[0], word, nullptr, nothing), _exit(1);
    if (fork() == 0) fexecve(open(words[0], O_RDONLY), words, nothing), _exit(1);
    if (vfork() == 0) execve(words[0], words, nothing), _exit(1);
    posix_spawn(nullptr, words[0], nullptr, nullptr, words, nothing);
    if (std::system(("env -i '" + self + "' child").c_str()) != 0) std::exit(1);
    pclose(popen(("'" + self + "' child").c_str(), "w"));
    thrd_t thread;
    if (thrd_create(
            &thread, [](void*) { return child_work(), 0; }, nullptr) != thrd_success ||
        thrd_join(thread, nullptr) != thrd_success)
        std::exit(1);
    while (wait(nullptr) > 0) {
    }
}

static std::atomic<bool> stranger_done;
SEPARATE int stranger(void* /*unused*/) {
    WORK_FOR(1.0);
    stranger_done = true;
    return 0;
}
void raw_clone() {
    alignas(16) static char stack[1 << 16];
    clone(stranger, stack + sizeof stack, CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, nullptr);
    while (!stranger_done) usleep(1000);
}

void blocked_behind_libc() {
    const uint64_t all = ~uint64_t{0};
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, nullptr, sizeof all);
    busy(0.4);
}

void many_live_threads() {
    static pthread_barrier_t all_started;
    constexpr int count = 1200;
    pthread_barrier_init(&all_started, nullptr, count);
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) thread = std::jthread([] { pthread_barrier_wait(&all_started), brief(); });
}

static double dozed;
SEPARATE void naps_briefly() {
    for (const double until = seconds_on(CLOCK_MONOTONIC) + 0.6; seconds_on(CLOCK_MONOTONIC) < until;) usleep(50);
}
SEPARATE void dozes() {
    const double start = seconds_on(CLOCK_MONOTONIC);
    usleep(40'000);
    dozed += seconds_on(CLOCK_MONOTONIC) - start;
}
void short_and_long_waits() {
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < 4; ++i) naps_briefly(), dozes();
    std::printf("%f ", dozed);
}

// Busy and idle threads, until the file that is named appears.
void until_told() {
    std::puts("ready");
    const auto told = [] { return access(arguments[2], F_OK) == 0; };
    const std::jthread idle([&] {
        while (!told()) usleep(20'000);
    });
    while (!told()) busy(0.005);
    std::puts("finished");
}

// The first is over 0.2 s after the start, and the second begins at 1 s.
SEPARATE void early_work() {
    for (const double until = seconds_on(CLOCK_MONOTONIC) + 0.2; seconds_on(CLOCK_MONOTONIC) < until;) WORK(0.1);
}
SEPARATE void late_work() { WORK_FOR(0.1); }

int main(int argc, char** argv) {
    arguments = argv;
    const int status = run_case(argc, argv,
                                {{"short_threads", short_threads},
                                 {"kernel", half_in_kernel},
                                 {"huge_frame", huge_frame},
                                 {"deep", [] { recurse(900); }},
                                 {"too_deep", [] { recurse(1500); }},
                                 {"realigned", [] { realigned(std::strlen(arguments[0])); }},
                                 {"signal", in_signal_handler},
                                 {"vdso", in_vdso},
                                 {"plugins", plugins},
                                 {"jit", jit_code},
                                 {"lambdas", lambdas_and_destructors},
                                 {"names", named_threads},
                                 {"children", every_kind_of_child},
                                 {"child", child_work},
                                 {"raw_clone", raw_clone},
                                 {"raw_mask", blocked_behind_libc},
                                 {"many_threads", many_live_threads},
                                 {"early_and_late", [] { early_work(), usleep(800'000), late_work(); }},
                                 {"short_waits", short_and_long_waits},
                                 {"until_told", until_told}});
    std::printf("%f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
    return status;
}
