// Programs whose answer depends on how they are put together: phases, callees, regions, libraries and locks.
//
//   structures CASE ROUNDS [LIBRARY]
#include <dlfcn.h>
#include <fcntl.h>
#include <fulcrum.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/times.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <thread>

#include "work.h"

static long rounds;
static const char* library;

SEPARATE void first() { WORK(2); }
SEPARATE void second() { WORK(2); }

SEPARATE void outer() {
    WORK(0.1);
    first();  // calls first
    KEEP_FRAME();
}

// `first` has the first fifth of the run.
static void phases() {
    for (long i = 0; i < 5 * rounds; ++i) {
        i < rounds ? first() : second();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

static void two_points() {
    keep_to_processor(0);
    const std::jthread other([](const std::stop_token& stop) {
        keep_to_processor(1);
        while (!stop.stop_requested()) {
            second();
            FULCRUM_PROGRESS_NAMED("right");
        }
    });
    for (long i = 0; i < rounds; ++i) {
        first();
        FULCRUM_PROGRESS_NAMED("left");
    }
}

// Nothing waits for `second`.
static void background() {
    keep_to_processor(0);
    const std::jthread other([](const std::stop_token& stop) {
        keep_to_processor(1);
        while (!stop.stop_requested()) second();
    });
    for (long i = 0; i < rounds; ++i) {
        first();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

// Nearly all of a round is in `outer`, and little of that is its own.
static void nested() {
    for (long i = 0; i < rounds; ++i) {
        FULCRUM_PUSH("pushed");
        {
            FULCRUM_REGION("guarded");
            outer();
        }
        FULCRUM_POP("pushed");
        FULCRUM_PROGRESS_NAMED("round");
    }
}

// Nearly all of a round comes after the regions.
static void after_regions() {
    for (long i = 0; i < rounds; ++i) {
        FULCRUM_PUSH("pushed");
        {
            FULCRUM_REGION("guarded");
            WORK(0.1);
        }
        FULCRUM_POP("pushed");
        second();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

static void in_library() {
    auto* enter = reinterpret_cast<void (*)(double)>(dlsym(dlopen(library, RTLD_NOW), "enter"));
    for (long i = 0; i < rounds; ++i) {
        enter(0.003);
        FULCRUM_PROGRESS_NAMED("round");
    }
}

// The sooner the other thread is done with `second`, the more of the time it holds the lock.
static void contends() {
    std::mutex mutex;
    std::condition_variable turn;
    long next = 0;
    long serving = 0;
    const auto holding = [&](double units) {
        std::unique_lock lock(mutex);
        turn.wait(lock, [&, ticket = next++] { return serving == ticket; });
        lock.unlock();
        WORK(units);
        lock.lock();
        ++serving;
        turn.notify_all();
    };
    keep_to_processor(0);
    const std::jthread other([&](const std::stop_token& stop) {
        keep_to_processor(1);
        while (!stop.stop_requested()) second(), second(), holding(4);
    });
    for (long i = 0; i < 4 * rounds; ++i) {
        holding(0.25);
        FULCRUM_PROGRESS_NAMED("round");
    }
}

SEPARATE void brief_longer() {
    FIXED_WORK(0.18);  // brief
}
SEPARATE void brief_shorter() { FIXED_WORK(0.12); }
SEPARATE void briefest() { FIXED_WORK(0.009); }

// Rounds are shorter than a tick.
template <void (*shorter)()>
static void fine() {
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    const std::jthread other([] {
        for (long i = 0; i < 10 * rounds; ++i) brief_longer(), pthread_barrier_wait(&barrier);
    });
    for (long i = 0; i < 10 * rounds; ++i) {
        shorter(), pthread_barrier_wait(&barrier);
        FULCRUM_PROGRESS_NAMED("round");
    }
}

template <void (*shorter)()>
static void fine_spinning() {
    static std::atomic<long> arrived;
    const auto meet = [](long round) {
        for (++arrived; arrived < 2 * (round + 1);) {
        }
    };
    keep_to_processor(0);
    const std::jthread other([=] {
        keep_to_processor(1);
        for (long i = 0; i < 10 * rounds; ++i) brief_longer(), meet(i);
    });
    for (long i = 0; i < 10 * rounds; ++i) {
        shorter(), meet(i);
        FULCRUM_PROGRESS_NAMED("round");
    }
}

// One thread, which hands over after each stage. The longer has nineteen twentieths of the time.
static void fine_in_turn() {
    sem_t unawaited;
    sem_init(&unawaited, 0, 0);
    for (long i = 0; i < 10 * rounds; ++i) {
        brief_longer(), sem_post(&unawaited);
        briefest();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

static std::atomic<long> rounds_done;

SEPARATE void await_round(long round) {
    while (rounds_done <= round) {
    }
}

static void polls() {
    keep_to_processor(0);
    const std::jthread other([] {
        keep_to_processor(1);
        for (long i = 0; i < 10 * rounds; ++i) await_round(i);
    });
    for (; rounds_done < 10 * rounds; ++rounds_done) {
        first();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

static void keeps_time() {
    auto due = std::chrono::steady_clock::now();
    for (long i = 0; i < rounds; ++i) {
        std::this_thread::sleep_until(due += std::chrono::milliseconds(15));
        first();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

static void writes() {
    const int sink = open("/dev/null", O_WRONLY);
    for (long i = 0; i < rounds && write(sink, "", 1) == 1; ++i) FULCRUM_PROGRESS_NAMED("round");
}

static double kernels_count(clockid_t clock) {
    timespec time = {};
    syscall(SYS_clock_gettime, clock, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// Prints how much each of libc's clocks of processor time has left out.
static void reads_clocks() {
    background();
    rusage usage = {};
    getrusage(RUSAGE_SELF, &usage);
    tms ticks = {};
    times(&ticks);
    std::printf("%f\n", kernels_count(CLOCK_THREAD_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID));
    for (const double shown : {seconds_on(CLOCK_PROCESS_CPUTIME_ID), static_cast<double>(clock()) / CLOCKS_PER_SEC,
                               static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                                   static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                               static_cast<double>(ticks.tms_utime + ticks.tms_stime) / 100})
        std::printf("%f\n", kernels_count(CLOCK_PROCESS_CPUTIME_ID) - shown);
}

// Requests and replies of some microseconds each.
static void chatters() {
    int ends[2] = {};
    char byte = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) std::abort();
    if (fork() == 0) {
        close(ends[0]);
        while (read(ends[1], &byte, 1) == 1 && (brief_shorter(), write(ends[1], &byte, 1) == 1)) {
        }
        _exit(0);
    }
    for (long i = 0; i < rounds && write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1; ++i)
        FULCRUM_PROGRESS_NAMED("round");
}

// No line has more than an eighth of the time.
SEPARATE void spread_out() {
    WORK(0.25);
    WORK(0.25);
    WORK(0.25);
    WORK(0.25);
    WORK(0.25);
    WORK(0.25);
    WORK(0.25);
    WORK(0.25);
}

static void spreads() {
    for (long i = 0; i < rounds; ++i) {
        spread_out();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

int main(int argc, char** argv) {
    rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
    library = argc > 3 ? argv[3] : nullptr;
    return run_case(argc, argv,
                    {{"phases", phases},
                     {"two_points", two_points},
                     {"background", background},
                     {"nested", nested},
                     {"library", in_library},
                     {"contends", contends},
                     {"fine_spinning", fine_spinning<brief_shorter>},
                     {"lopsided_spinning", fine_spinning<briefest>},
                     {"lopsided", fine<briefest>},
                     {"fine_in_turn", fine_in_turn},
                     {"after_regions", after_regions},
                     {"polls", polls},
                     {"keeps_time", keeps_time},
                     {"writes", writes},
                     {"reads_clocks", reads_clocks},
                     {"chatters", chatters},
                     {"spreads", spreads},
                     {"fine", fine<brief_shorter>}});
}
