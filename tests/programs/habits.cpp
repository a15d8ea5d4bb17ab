// Things that programs do and profilers break. Each case prints the same and ends the same way on every run.
#include <dirent.h>
#include <elf.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fulcrum.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "processor.h"
#include "work.h"

static const char* self;
static std::atomic<int> caught;

// With progress, so that causal runs really insert pauses.
#ifdef __OPTIMIZE__
constexpr double half_millisecond = 0.5;
#else
constexpr double half_millisecond = 0.2;
#endif

SEPARATE void busy(int milliseconds) {
    for (int i = 0; i < 2 * milliseconds; ++i) {
        WORK(half_millisecond);
        FULCRUM_PROGRESS;
    }
}

static sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

// SIGURG is the signal of fulcrum's ticks.
static void count_signals() {
    for (const int number : {SIGURG, SIGTRAP}) static_cast<void>(signal(number, [](int) { ++caught; }));
}

static void show_tick_signal() {
    sigset_t mask;
    struct sigaction action = {};
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    sigaction(SIGURG, nullptr, &action);
    std::printf("blocked %d, %s\n", sigismember(&mask, SIGURG),
                action.sa_handler == SIG_IGN   ? "ignored"
                : action.sa_handler == SIG_DFL ? "default"
                                               : "handled");
}

void uninterrupted_waits() {
    const std::jthread other(busy, 200);
    int interrupted = 0;
    for (int i = 0; i < 100; ++i)
        busy(1), interrupted += (usleep(50) != 0 ? 1 : 0) + (poll(nullptr, 0, 1) != 0 ? 1 : 0);
    std::printf("%d interrupted\n", interrupted);
}

void own_signals() {
    count_signals();
    for (int i = 0; i < 50; ++i) {
        busy(2);
        static_cast<void>(raise(SIGURG));
        trap();
    }
    show_tick_signal();
    std::printf("%d caught\n", caught.load());
}

void handler_that_jumps_out() {
    static sigjmp_buf landing;
    static_cast<void>(signal(SIGURG, [](int) { siglongjmp(landing, 1); }));
    while (caught < 50) {
        if (sigsetjmp(landing, 1) == 0) {
            busy(2);
            static_cast<void>(raise(SIGURG));
        }
        ++caught;
    }
    show_tick_signal();
}

void blocked_signal() {
    count_signals();
    const sigset_t urgent = only(SIGURG);
    sigset_t pending;
    pthread_sigmask(SIG_BLOCK, &urgent, nullptr);
    std::jthread([] { busy(50), show_tick_signal(); }).join();
    sigpending(&pending);
    std::printf("pending %d\n", sigismember(&pending, SIGURG));
    static_cast<void>(raise(SIGURG));
    sigpending(&pending);
    std::printf("pending %d, %d caught\n", sigismember(&pending, SIGURG), caught.load());
    pthread_sigmask(SIG_UNBLOCK, &urgent, nullptr);
    busy(50);
    std::printf("%d caught\n", caught.load());
}

void awaited_signal() {
    const sigset_t urgent = only(SIGURG);
    pthread_sigmask(SIG_BLOCK, &urgent, nullptr);
    int received = 0;
    kill(getpid(), SIGURG);
    sigwait(&urgent, &received);
    busy(100);
    signalfd_siginfo info = {};
    const int reader = signalfd(-1, &urgent, SFD_NONBLOCK);
    const long nothing = read(reader, &info, sizeof info);
    static_cast<void>(raise(SIGURG));
    const long something = read(reader, &info, sizeof info);
    count_signals();
    sigset_t open;
    sigemptyset(&open);
    static_cast<void>(raise(SIGURG));
    sigsuspend(&open);
    std::printf("%d %ld %ld %u %d\n", received, nothing, something, info.ssi_signo, caught.load());
}

void reset_handlers() {
    for (int number = 1; number < NSIG; ++number) static_cast<void>(signal(number, SIG_DFL));
    busy(40);
    const unsigned long default_action[4] = {};
    syscall(SYS_rt_sigaction, SIGURG, default_action, nullptr, 8);
    busy(40);
    show_tick_signal();
}

void inherited_signal_state() {
    busy(50);
    const sigset_t urgent = only(SIGURG);
    pthread_sigmask(SIG_BLOCK, &urgent, nullptr);
    static_cast<void>(signal(SIGURG, SIG_IGN));
    execl("/no/such/program", "x", nullptr);
    std::printf("errno %d\n", errno);
    busy(50);
    execl(self, self, "show", nullptr);
}

void own_signal_stack() {
    static char stack[1 << 16];
    stack_t seen = {};
    sigaltstack(nullptr, &seen);
    std::printf("flags %d\n", seen.ss_flags);
    for (const size_t size : {size_t{4096}, sizeof stack}) {
        const stack_t wanted = {stack, 0, size};
        const int error = sigaltstack(&wanted, nullptr);
        busy(30);
        sigaltstack(nullptr, &seen);
        std::printf("%d %d %zu\n", error, seen.ss_sp == stack ? 1 : 0, seen.ss_size);
    }
    struct sigaction action = {};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int) {
        const auto* here = static_cast<char*>(__builtin_frame_address(0));
        busy(30);
        caught += here > stack && here < stack + sizeof stack ? 1 : 0;
    };
    sigaction(SIGUSR1, &action, nullptr);
    static_cast<void>(raise(SIGUSR1));
    std::printf("on own stack %d\n", caught.load());
}

void descriptors_and_environment() {
    std::jthread(busy, 60).join();
    DIR* open_files = opendir("/proc/self/fd");
    while (const dirent* entry = readdir(open_files)) std::printf("%s ", entry->d_name);
    rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    std::printf("limit %lu\n", limit.rlim_cur);
    closefrom(3);
    busy(30);
    for (char** entry = environ; *entry != nullptr; ++entry) std::puts(*entry);
}

void shell_commands() {
    busy(60);
    std::printf("%d\n", std::system(R"(echo "$0" 'it'\''s' "$#" $LD_PRELOAD $FULCRUM_SESSION; exit 3)"));
    std::printf("%d\n", std::system("kill -TERM $$"));
    FILE* pipe = popen("no-such-command 2>&1", "r");
    char line[200] = {};
    std::printf("%s", std::fgets(line, sizeof line, pipe));
    std::printf("%d %d\n", pclose(pipe), std::system(nullptr));
}

void forks_among_threads() {
    const std::jthread other(busy, 150);
    int failures = 0;
    for (int i = 0; i < 40; ++i) {
        const long child = i % 2 == 0 ? fork() : fork_behind_libc();
        if (child == 0) {
            WORK(2);
            execl("/bin/true", "true", nullptr);
        }
        int status = -1;
        waitpid(static_cast<pid_t>(child), &status, 0);
        failures += status != 0 ? 1 : 0;
    }
    std::printf("%d failures, wait gives %d\n", failures, wait(nullptr));
}

void unwinding() {
    struct Counted {
        ~Counted() { ++caught; }
    };
    for (int i = 0; i < 30; ++i) {
        try {
            busy(2);
            throw std::runtime_error("thrown");
        } catch (const std::runtime_error&) {
            ++caught;
        }
        pthread_t thread = {};
        pthread_create(
            &thread, nullptr,
            [](void*) -> void* {
                const Counted counted;
                const sigset_t never = only(SIGUSR2);
                int received = 0;
                sigwait(&never, &received);
                return nullptr;
            },
            nullptr);
        pthread_cancel(thread);
        pthread_join(thread, nullptr);
    }
    std::jthread([] {
        void* frames[32];
        std::printf("%d cleanups, %d frames\n", caught.load(), backtrace(frames, 32));
    }).join();
}

void tiny_stack() {
    static ucontext_t outer;
    static ucontext_t inner;
    static struct {
        char canary[8192];
        char stack[1024];
    } memory;
    busy(1);
    getcontext(&inner);
    inner.uc_stack = {memory.stack, 0, sizeof memory.stack};
    inner.uc_link = &outer;
    makecontext(
        &inner, [] { WORK(100); }, 0);
    swapcontext(&outer, &inner);
    busy(40);
    int touched = 0;
    for (const char byte : memory.canary) touched += byte != 0 ? 1 : 0;
    std::printf("%d bytes touched\n", touched);
}

void suspends() {
    static_cast<void>(signal(SIGALRM, [](int) { ++caught; }));
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    busy(50);
    int spurious = 0;
    for (int i = 1; i <= 4000; ++i) {
        ualarm(30, 0);
        for (sigsuspend(&none); caught < i; sigsuspend(&none)) ++spurious;
    }
    std::printf("%d spurious\n", spurious);
}

void walks_to_auxiliary_vector() {
    busy(50);
    char** end = environ;
    while (*end != nullptr) ++end;
    for (const auto* entry = reinterpret_cast<const Elf64_auxv_t*>(end + 1); entry->a_type != AT_NULL; ++entry) {
        if (entry->a_type == AT_PAGESZ) std::printf("page size %lu\n", entry->a_un.a_val);
    }
}

void traces_children() {
    busy(50);
    for (const bool execs : {false, true}) {
        const pid_t child = fork();
        if (child == 0) {
            ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
            if (execs) execl(self, self, "errno", nullptr);
            WORK(50);
            _exit(0);
        }
        int stops = 0;
        for (int status = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status); ++stops)
            ptrace(PTRACE_CONT, child, nullptr, nullptr);
        std::printf("%d stops\n", stops);
    }
}

void sandboxes_itself() {
    busy(50);
    sock_filter steps[] = {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                           {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, SYS_exit_group},
                           {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS},
                           {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}};
    const sock_fprog filter = {std::size(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        _exit(1);
    WORK(50 * half_millisecond);
    _exit(5);
}

void reopens_standard_input() {
    static std::atomic<bool> done;
    const std::jthread starter([] {
        for (int i = 0; i < 100; ++i) std::jthread(busy, 1).join();
        done = true;
    });
    int surprises = 0;
    busy(50);
    while (!done) {
        close(STDIN_FILENO);
        surprises += open("/dev/null", O_RDONLY) != STDIN_FILENO ? 1 : 0;
    }
    std::printf("%d surprises\n", surprises);
}

void errno_kept() {
    errno = EDOM;
    busy(100);
    std::jthread([] { std::printf("%d\n", errno); }).join();
    std::printf("%d\n", errno);
}

int main(int argc, char** argv) {
    self = argv[0];
    FULCRUM_PROGRESS;
    return run_case(argc, argv,
                    {{"waits", uninterrupted_waits},
                     {"signals", own_signals},
                     {"handler_jumps", handler_that_jumps_out},
                     {"blocked_signal", blocked_signal},
                     {"awaited_signal", awaited_signal},
                     {"reset_handlers", reset_handlers},
                     {"inherited", inherited_signal_state},
                     {"show", show_tick_signal},
                     {"signal_stack", own_signal_stack},
                     {"descriptors", descriptors_and_environment},
                     {"shell", shell_commands},
                     {"forks", forks_among_threads},
                     {"unwinding", unwinding},
                     {"tiny_stack", tiny_stack},
                     {"errno", errno_kept},
                     {"reopens", reopens_standard_input},
                     {"suspends", suspends},
                     {"auxiliary_vector", walks_to_auxiliary_vector},
                     {"traces", traces_children},
                     {"sandbox", sandboxes_itself},
                     {"dies_of_trap", [] { busy(80), static_cast<void>(raise(SIGURG) + raise(SIGTRAP)); }},
                     {"aborts", [] { busy(80), std::abort(); }},
                     {"killed", [] { busy(80), kill(getpid(), SIGKILL); }},
                     {"exits", [] { busy(80), _exit(9); }},
                     {"main_exits_first", [] { std::thread(busy, 80).detach(), pthread_exit(nullptr); }}});
}
