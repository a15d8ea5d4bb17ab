// A program to attach to. It is busy in awkward ways, and checks that nothing of that goes wrong.
//
//   service CASE FILE   runs until FILE exists, and then prints what went wrong and what is left changed
#include <dlfcn.h>
#include <fulcrum.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "processor.h"
#include "work.h"

// From the linker.
extern const char start_of_program[] asm("__executable_start");
extern const char end_of_code[] asm("etext");

namespace {

const char* stop_file;

bool goes_on() { return access(stop_file, F_OK) != 0; }

void check(bool holds, const char* what) {
    if (!holds) std::printf("failed: %s (%s)\n", what, std::strerror(errno));
}

template <class Step>
void for_ever(Step step) {
    std::thread([=]() mutable {
        for (;;) step();
    }).detach();
}

// Whatever attaching changes.
std::string state() {
    struct sigaction action = {};
    stack_t stack = {};
    sigset_t mask = {};
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof(long));
    syscall(SYS_sigaltstack, nullptr, &stack);
    sigaction(SIGURG, nullptr, &action);
    std::string all = "code " + std::to_string(std::hash<std::string_view>()({start_of_program, end_of_code}));
    for (const void* part : {reinterpret_cast<void*>(action.sa_handler), dlsym(RTLD_DEFAULT, "write"), stack.ss_sp})
        all += ", " + std::to_string(reinterpret_cast<uintptr_t>(part));
    return all + ", blocked " + std::to_string(sigismember(&mask, SIGURG));
}

template <class Step>
void serve(Step step) {
    const std::string before = state();
    std::puts("ready");
    while (goes_on()) step();
    std::puts((state() == before ? "as it was" : before + " has become " + state()).c_str());
    _exit(0);
}

}  // namespace

SEPARATE void longer() { WORK(1); }
SEPARATE void shorter() { WORK(0.02); }

SEPARATE void round_of_work() {
    static std::mutex lock;
    FULCRUM_PUSH("round");
    longer();
    const std::lock_guard held(lock);
    shorter();
    FULCRUM_POP("round");
    FULCRUM_PROGRESS_NAMED("round");
}

// So short that a thread is nearly always in bytes that a patch takes.
SEPARATE unsigned tiny_loop(unsigned count) {
    unsigned sum = 0;
    while (count-- != 0) INCREMENT(sum);
    return sum;
}

SEPARATE void throw_from(int depth) {
    if (depth == 0) throw std::runtime_error("thrown");
    throw_from(depth - 1);
    KEEP_FRAME();
}

namespace {

void rounds() {
    round_of_work();
    serve(round_of_work);
}

void wait_in_every_way() {
    const int poller = epoll_create1(0);
    for_ever([=] {
        epoll_event event = {};
        check(epoll_wait(poller, &event, 1, 200) == 0, "epoll_wait");
    });
    for_ever([] { check(poll(nullptr, 0, 200) == 0, "poll"); });
    for_ever([] {
        const timespec length = {0, 200'000'000};
        const double began = seconds_on(CLOCK_MONOTONIC);
        check(nanosleep(&length, nullptr) == 0 && seconds_on(CLOCK_MONOTONIC) - began >= 0.2, "nanosleep");
    });
    for_ever([] {
        sigset_t awaited = {};
        sigaddset(&awaited, SIGUSR2);
        const timespec length = {0, 200'000'000};
        check(sigtimedwait(&awaited, nullptr, &length) < 0 && errno == EAGAIN, "sigtimedwait");
    });
    // Both ends are nearly always halfway through a call.
    constexpr size_t size = 1 << 20;
    static std::array<int, 2> ends = {};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    for_ever([data = std::vector<char>(size), turn = char{0}]() mutable {
        std::ranges::fill(data, ++turn);
        check(write(ends[0], data.data(), size) == size, "write");
        usleep(20'000);
    });
    for_ever([data = std::vector<char>(3 * size / 2), taken = size_t{0}]() mutable {
        check(recv(ends[1], data.data(), data.size(), MSG_WAITALL) == std::ssize(data), "recv");
        check(data.front() == static_cast<char>(taken / size + 1), "the first byte");
        taken += data.size();
        check(data.back() == static_cast<char>((taken - 1) / size + 1), "the last byte");
        usleep(60'000);
    });
}

void awkward() {
    // Otherwise one that comes while a thread has all signals blocked, as in pthread_create, ends another's wait.
    sigset_t children = {};
    sigaddset(&children, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &children, nullptr);
    wait_in_every_way();
    for_ever([] {
        errno = ENOTTY;
        double sum = 0;
        for (int i = 0; i < 100; ++i) sum += tiny_loop(10'000);
        check(sum == 1e6 && errno == ENOTTY, "registers");
    });
    sigset_t urgent = {};
    sigaddset(&urgent, SIGURG);
    pthread_sigmask(SIG_BLOCK, &urgent, nullptr);
    serve([] {
        std::thread([] {
            try {
                throw_from(3);
            } catch (const std::runtime_error& error) {
                check(std::string(error.what()) == "thrown", "an exception");
            }
        }).join();
        int status = -1;
        const pid_t child = fork();
        if (child == 0) _exit(tiny_loop(7) == 7 ? 0 : 1);
        check(waitpid(child, &status, 0) == child && status == 0, "a child");
        usleep(3000);
    });
}

// Each signal ends a wait that would last for ever, so one that is lost or not noticed stops the program.
void signalled() {
    signal(SIGUSR1, [](int) {});
    sigset_t set = {};
    sigset_t none = {};
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGURG);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    sigdelset(&set, SIGUSR1);
    const int urgent = signalfd(-1, &set, 0);
    serve([&] {
        const pid_t child = fork();
        if (child == 0) _exit(kill(getppid(), SIGUSR1) + usleep(500) + kill(getppid(), SIGURG));
        sigaddset(&none, SIGURG);
        check(sigsuspend(&none) < 0 && errno == EINTR, "sigsuspend");
        signalfd_siginfo info = {};
        check(read(urgent, &info, sizeof info) == sizeof info && static_cast<int>(info.ssi_pid) == child, "signalfd");
        waitpid(child, nullptr, 0);
    });
}

// It is nearly always in pthread_create, which keeps the mask of signals for a while and then puts it back.
void starting_threads() {
    sigset_t urgent = {};
    sigaddset(&urgent, SIGURG);
    pthread_sigmask(SIG_BLOCK, &urgent, nullptr);
    serve([] { std::thread([] {}).join(); });
}

// The parent only waits, as a server's does.
void with_worker() {
    if (fork() == 0) rounds();
    wait(nullptr);
}

void filtered(uint32_t action) {
    std::array<sock_filter, 4> steps = {
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_reboot, 0, 1),
         BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter = {steps.size(), steps.data()};
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
          "seccomp");
    rounds();
}

// Prints each pause of over a millisecond, with a hundred other threads.
void timed() {
    for (int i = 0; i < 100; ++i) for_ever(pause);
    serve([last = 0.0]() mutable {
        shorter();
        const double now = seconds_on(CLOCK_MONOTONIC);
        if (last != 0 && now - last > 0.001) std::printf("%.1f\n", 1000 * (now - last));
        last = seconds_on(CLOCK_MONOTONIC);
    });
}

}  // namespace

int main(int argc, char** argv) {
    stop_file = argv[argc - 1];
    return run_case(argc, argv,
                    {{"rounds", rounds},
                     {"awkward", awkward},
                     {"signalled", signalled},
                     {"starting_threads", starting_threads},
                     {"with_worker", with_worker},
                     {"refusing_filter", [] { filtered(SECCOMP_RET_ERRNO | EPERM); }},
                     {"killing_filter", [] { filtered(SECCOMP_RET_KILL_PROCESS); }},
                     {"timed", timed}});
}
