// Programs that work at the edge of what the kernel allows. Each case prints the same on every run.
#include <fcntl.h>
#include <fulcrum.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <thread>

#include "processor.h"
#include "work.h"

SEPARATE void busy(int milliseconds) {
    for (int i = 0; i < 2 * milliseconds; ++i) {
        WORK(0.5);
        FULCRUM_PROGRESS;
    }
}

void resets_signals_behind_libc() {
    busy(60);
    const std::array<uint64_t, 4> default_action = {};
    for (long number = 1; number < SIGSYS; ++number) call_kernel(SYS_rt_sigaction, number, default_action.data(), 0, 8);
    busy(60);
    std::puts("alive");
}

// Nothing is submitted, so each wait must last until its timeout.
void waits_on_a_ring() {
    io_uring_params parameters = {};
    const long ring = syscall(SYS_io_uring_setup, 4, &parameters);
    if (ring < 0 || (parameters.features & IORING_FEAT_EXT_ARG) == 0) return void(std::puts("refused"));
    __kernel_timespec timeout = {0, 1};
    io_uring_getevents_arg wait = {};
    wait.ts = reinterpret_cast<uint64_t>(&timeout);
    int cut_short = 0;
    busy(50);
    prctl(PR_SET_TIMERSLACK, 1);
    for (const double until = seconds_on(CLOCK_MONOTONIC) + 0.15; seconds_on(CLOCK_MONOTONIC) < until;) {
        syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &wait, sizeof wait);
        cut_short += errno != ETIME ? 1 : 0;
    }
    std::printf("%d cut short\n", cut_short);
}

// Most of the time goes on submitting entries that give no event, so that ticks come due just before the wait.
void submits_and_waits() {
    constexpr unsigned batch = 256;
    io_uring_params parameters = {};
    const auto ring = static_cast<int>(syscall(SYS_io_uring_setup, batch, &parameters));
    io_uring_rsrc_update registered = {UINT32_MAX, 0, static_cast<uint64_t>(ring)};
    if (ring < 0 || syscall(SYS_io_uring_register, ring, IORING_REGISTER_RING_FDS, &registered, 1) != 1)
        return void(std::puts("refused"));
    const auto map = [=](size_t size, off_t part) {
        return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
    };
    auto* queues = static_cast<char*>(map(parameters.sq_off.array + batch * sizeof(unsigned), IORING_OFF_SQ_RING));
    auto* entries = static_cast<io_uring_sqe*>(map(batch * sizeof(io_uring_sqe), IORING_OFF_SQES));
    const auto word = [=](size_t offset) { return std::atomic_ref(*reinterpret_cast<unsigned*>(queues + offset)); };
    for (unsigned i = 0; i < batch; ++i) word(parameters.sq_off.array + i * sizeof i) = i;

    __kernel_timespec timeout = {0, 60'000};
    io_uring_getevents_arg limits = {};
    limits.ts = reinterpret_cast<uint64_t>(&timeout);
    busy(50);
    prctl(PR_SET_TIMERSLACK, 1);
    // With no event wanted, the call has the timeout. Otherwise the last event is that of a timeout entry.
    for (const auto& [events, flags] :
         {std::pair(0U, IORING_ENTER_EXT_ARG), std::pair(1U, IORING_ENTER_REGISTERED_RING), std::pair(2U, 0U)}) {
        std::fill_n(entries, batch, io_uring_sqe{.opcode = IORING_OP_NOP, .flags = IOSQE_CQE_SKIP_SUCCESS});
        if (events == 2) entries[0].flags = 0;
        if (events != 0) {
            entries[batch - 1] = {.opcode = IORING_OP_TIMEOUT};
            entries[batch - 1].addr = limits.ts;
            entries[batch - 1].len = 1;
        }
        int cut_short = 0;
        for (const double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.03;
             seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;) {
            word(parameters.sq_off.tail) += batch;
            const double began = seconds_on(CLOCK_MONOTONIC);
            syscall(SYS_io_uring_enter, events == 1 ? registered.offset : ring, batch, std::max(events, 1U),
                    flags | IORING_ENTER_GETEVENTS, events == 0 ? &limits : nullptr, sizeof limits);
            cut_short += seconds_on(CLOCK_MONOTONIC) - began < 60e-6 ? 1 : 0;
            word(parameters.cq_off.head) = word(parameters.cq_off.tail).load();
        }
        std::printf("%d cut short\n", cut_short);
    }
}

void opens_while_threads_start() {
    static std::atomic<bool> done;
    busy(50);
    const int lowest = dup(0);
    close(lowest);
    const std::jthread starter([] {
        for (int i = 0; i < 100; ++i) std::jthread(busy, 1).join();
        done = true;
    });
    int surprises = 0;
    while (!done) {
        const int file = dup(0);
        surprises += file != lowest ? 1 : 0;
        close(file);
    }
    std::printf("%d surprises\n", surprises);
}

// Attaches to a child that is at work, and counts the signals for which gdb would stop.
void debugs_a_child() {
    const pid_t child = fork();
    if (child == 0) busy(120), _exit(0);
    usleep(20'000);
    if (ptrace(PTRACE_SEIZE, child, nullptr, nullptr) != 0) return void(std::puts("refused"));
    int stops = 0;
    for (int status = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
        const long number = WSTOPSIG(status);
        stops += number != SIGURG && number != SIGPROF && number != SIGALRM && number != SIGIO ? 1 : 0;
        ptrace(PTRACE_CONT, child, nullptr, number);
    }
    std::printf("%d stops\n", stops);
}

void passes_bad_pointers() {
    busy(50);
    void* hole = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const auto* mask = static_cast<sigset_t*>(hole);
    const auto show = [](long result) { std::printf("%ld %d\n", result, errno); };
    const timespec no_time = {};
    epoll_event event = {};
    char name[] = "/bin/true";
    const std::array<char*, 2> words = {name, nullptr};
    const std::array<char*, 2> bad_words = {static_cast<char*>(hole), nullptr};
    show(ppoll(nullptr, 0, &no_time, mask));
    show(pselect(0, nullptr, nullptr, nullptr, &no_time, mask));
    show(epoll_pwait(epoll_create1(0), &event, 1, 0, mask));
    show(sigsuspend(mask));
    show(sigaltstack(nullptr, static_cast<stack_t*>(hole)));
    show(syscall(SYS_rt_sigaction, SIGURG, hole, nullptr, 8));
    show(execve(name, words.data(), static_cast<char**>(hole)));
    show(execve(name, words.data(), bad_words.data()));
    show(open(static_cast<char*>(hole), O_RDONLY));
    show(read(open("/dev/zero", O_RDONLY), hole, 1));
    show(nanosleep(static_cast<timespec*>(hole), nullptr));
}

static void* volatile kept;

// The thread has 3 KiB of its stack left when it allocates.
void allocates_on_a_small_stack() {
    busy(50);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 16 << 10);
    const auto body = [](void*) -> void* {
        pthread_attr_t own;
        void* lowest = nullptr;
        size_t size = 0;
        pthread_getattr_np(pthread_self(), &own);
        pthread_attr_getstack(&own, &lowest, &size);
        std::free(kept = std::malloc(1));  // The loader needs more than that to bind these.
        const ptrdiff_t left = static_cast<char*>(__builtin_frame_address(0)) - static_cast<char*>(lowest);
        kept = __builtin_alloca(left - (3 << 10));
        std::free(kept = std::malloc(100));
        return nullptr;
    };
    pthread_t thread = {};
    std::printf("%d\n", pthread_create(&thread, &small, body, nullptr) + pthread_join(thread, nullptr));
}

// As PostgreSQL's processes are woken. All of the work comes after the first signal.
void reads_urgent_signals(bool has_threads, int milliseconds = 8) {
    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_BLOCK, &urgent, nullptr);
    if (has_threads) std::thread([] { pause(); }).detach(), busy(50);
    const int reader = signalfd(-1, &urgent, SFD_NONBLOCK);
    int signals = 0;
    for (int i = 0; i < 10; ++i) {
        static_cast<void>(raise(SIGURG));
        for (signalfd_siginfo info = {}; read(reader, &info, sizeof info) > 0;) ++signals;
        busy(milliseconds);
    }
    std::printf("%d signals\n", signals);
}

// Only the child works.
void forks_without_descriptors() {
    const rlimit few = {16, 16};
    setrlimit(RLIMIT_NOFILE, &few);
    while (dup(0) >= 0) {
    }
    if (fork() == 0) busy(60), std::printf("%d\n", dup(0)), _exit(0);
    wait(nullptr);
}

int main(int argc, char** argv) {
    FULCRUM_PROGRESS;
    return run_case(argc, argv,
                    {{"hidden_reset", resets_signals_behind_libc},
                     {"ring_waits", waits_on_a_ring},
                     {"ring_submits", submits_and_waits},
                     {"descriptor_numbers", opens_while_threads_start},
                     {"debugger", debugs_a_child},
                     {"bad_pointers", passes_bad_pointers},
                     {"small_stack", allocates_on_a_small_stack},
                     {"signalfd", [] { reads_urgent_signals(false); }},
                     {"signalfd_threads", [] { reads_urgent_signals(true); }},
                     {"signalfd_for_long", [] { reads_urgent_signals(true, 150); }},
                     {"no_descriptors", forks_without_descriptors}});
}
