// Ways of entering and leaving functions. The tests know each case's call tree, over the namespace `t`.
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <coroutine>
#include <csetjmp>
#include <csignal>
#include <thread>
#include <vector>

#include "processor.h"
#include "work.h"

// A function that really is called, has a frame, and is not folded into another like it.
#define TRACED(name, ...)              \
    SEPARATE void name() {             \
        __VA_ARGS__;                   \
        sink = sink + __COUNTER__ + 1; \
    }

static char** arguments;
static thread_local volatile long sink;

// Switches stacks as coroutine libraries do, behind libc's back.
extern "C" void switch_stack(void** saved, void* next);
asm(SWITCH_STACK);

// Has no probes, and a frame deeper than those that a jump has just left.
extern "C" SEPARATE void unseen(void (*call)()) {
    volatile int deep[500] = {};
    call();
    sink = deep[0];
}

namespace t {

TRACED(leaf, )
TRACED(after, )
TRACED(nap, usleep(100'000))

SEPARATE void recurse(int depth) {
    depth == 0 ? leaf() : recurse(depth - 1);
    sink = sink + 1;
}
TRACED(twice, leaf(), leaf())
TRACED(plain, twice(), recurse(4), twice(), leaf())

SEPARATE void hands_on() { twice(); }
SEPARATE void hands_on_again() { hands_on(); }
SEPARATE void dozes() { usleep(100'000); }
TRACED(tails, hands_on_again(), dozes(), after(), usleep(200'000))

struct Guard {
    ~Guard() { leaf(); }
};
TRACED(thrower, if (sink >= 0) throw 7)
TRACED(guarded, const Guard guard; thrower())
TRACED(passes, guarded())
SEPARATE void catches() {
    for (int i = 0; i < 10; ++i) {
        try {
            passes();
        } catch (int) {
            if (i == 9) usleep(100'000);
        }
        unseen(after), KEEP_FRAME();
    }
}

static sigjmp_buf landing;
TRACED(leaps, if (sink >= 0) siglongjmp(landing, 1))
TRACED(runs_up, leaps())
SEPARATE void lands() {
    for (static int i = 0; i < 10; ++i) {
        if (sigsetjmp(landing, 1) == 0) runs_up();
        if (i == 9) usleep(100'000);
        unseen(after), KEEP_FRAME();
    }
}

static std::atomic<bool> is_waiting;
TRACED(waits, is_waiting = true; for (; sink >= 0;) pause())
SEPARATE void* cancelled(void* /*unused*/) {
    const Guard guard;
    waits();
    return nullptr;
}

TRACED(handles, leaf())
TRACED(raises, static_cast<void>(raise(SIGUSR1)), after())
TRACED(escapes, leaps())
SEPARATE void signals() {
    // Above the frames that it interrupts.
    char own_stack[1 << 16];
    const stack_t alternate = {own_stack, 0, sizeof own_stack};
    sigaltstack(&alternate, nullptr);
    struct sigaction action = {};
    action.sa_handler = [](int) { handles(); };
    for (const int flags : {0, SA_ONSTACK}) {
        action.sa_flags = flags;
        sigaction(SIGUSR1, &action, nullptr);
        raises();
    }
    action.sa_handler = [](int) { escapes(); };
    sigaction(SIGUSR1, &action, nullptr);
    if (sigsetjmp(landing, 1) == 0) raises();
    after();
    const stack_t none = {nullptr, SS_DISABLE, 0};
    sigaltstack(&none, nullptr);
}

static void (*yield)(int);
SEPARATE void yields(int which) { yield(which), KEEP_FRAME(); }
TRACED(first, for (; sink >= 0;) yields(0), leaf())
TRACED(second, for (; sink >= 0;) yields(1), after())

constexpr size_t stack_size = 32 << 10;
static ucontext_t scheduler, contexts[2];
SEPARATE void schedules(int which) { swapcontext(&scheduler, &contexts[which]), KEEP_FRAME(); }
struct Contexts {
    static void make(char* stacks) {
        yield = [](int which) { swapcontext(&contexts[which], &scheduler); };
        for (int which = 0; which < 2; ++which) {
            getcontext(&contexts[which]);
            contexts[which].uc_stack = {stacks + which * stack_size, 0, stack_size};
            makecontext(&contexts[which], which == 0 ? first : second, 0);
        }
    }
};
SEPARATE void takes_turns() {
    char stacks[2 * stack_size];
    Contexts::make(stacks);
    for (int i = 0; i < 10; ++i) schedules(i % 2), i == 4 ? nap() : void();
}

static void *home, *fibers[2];
SEPARATE void resumes(int which) { switch_stack(&home, fibers[which]), KEEP_FRAME(); }
SEPARATE void runs_fibers() {
    alignas(16) static void* stacks[2][stack_size / sizeof(void*)];
    yield = [](int which) { switch_stack(&fibers[which], home); };
    for (int which = 0; which < 2; ++which) {
        void** top = std::end(stacks[which]) - 2 + words_saved_by_switch % 2;
        *top = reinterpret_cast<void*>(which == 0 ? first : second);
        fibers[which] = top - words_saved_by_switch;
    }
    for (int i = 0; i < 10; ++i) resumes(i % 2), i == 4 ? nap() : void();
}

TRACED(in_child, leaf(), _exit(0))
TRACED(in_new_program, leaf())

SEPARATE int compares(const void* left, const void* right) {
    return *static_cast<const int*>(left) - *static_cast<const int*>(right);
}
SEPARATE void uses_libraries() {
    int pair[] = {2, 1};
    for (int i = 0; i < 5; ++i) sink = getppid();
    qsort(pair, 2, sizeof(int), compares);
    usleep(100'000);
    WORK_FOR(0.1);
    dozes();
    after();
}

SEPARATE void request(int number) { usleep(number == 150 ? 300'000 : number % 50 == 0 ? 30'000 : 100), KEEP_FRAME(); }
TRACED(tiny_calls, for (int i = 0; i < 2'000'000; ++i) leaf())

SEPARATE void walks(int depth) {
    WORK(0.02);
    if (depth != 0) walks(depth - 1), walks(depth - 1), KEEP_FRAME();
}

// Faults in the instructions that a patch moves.
SEPARATE int reads(const volatile int* pointer) { return *pointer + 1; }

}  // namespace t

struct Generator {
    struct Promise {
        Generator get_return_object() { return {std::coroutine_handle<Promise>::from_promise(*this)}; }
        static std::suspend_always initial_suspend() { return {}; }
        static std::suspend_always final_suspend() noexcept { return {}; }
        static void return_void() {}
        static void unhandled_exception() {}
    };
    using promise_type = Promise;
    std::coroutine_handle<Promise> handle;
};
Generator steps() {
    for (int i = 0; i < 3; ++i) {
        t::leaf();
        co_await std::suspend_always();
    }
}
namespace t {
SEPARATE void generates() {
    const Generator generator = steps();
    while (!generator.handle.done()) generator.handle.resume(), after();
    generator.handle.destroy();
}
}  // namespace t

static void cancels() {
    pthread_t thread = 0;
    pthread_create(&thread, nullptr, t::cancelled, nullptr);
    while (!t::is_waiting) usleep(1000);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    t::nap();
}

static void migrates() {
    static char stacks[2 * t::stack_size];
    t::Contexts::make(stacks);
    for (int i = 0; i < 10; ++i) std::thread(t::schedules, i % 2).join();
}

static void every_few_microseconds(void (*handler)(int)) {
    static_cast<void>(signal(SIGALRM, handler));
    const itimerval often = {{0, signal_interval}, {0, signal_interval}};
    setitimer(ITIMER_REAL, &often, nullptr);
}

static volatile int handled, blind;
static void* outermost;

static void note_outermost() {
    void* frames[64];
    outermost = frames[backtrace(frames, 64) - 1];
}

static void look_at_callers() {
    void* frames[64];
    handled = handled + 1;
    blind = blind + (frames[backtrace(frames, 64) - 1] != outermost ? 1 : 0);
}

#ifdef __aarch64__
// A program cannot step itself here. With this many signals, each instruction gets some.
static void single_steps() {
    note_outermost();
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t*, void* context) {
        if (!is_in_plt(*static_cast<ucontext_t*>(context))) look_at_callers();
    };
    every_few_microseconds(SIG_IGN);
    sigaction(SIGALRM, &action, nullptr);
    while (handled < 2000) t::plain(), t::hands_on_again(), t::generates();
    static_cast<void>(signal(SIGALRM, SIG_IGN));
    std::printf("%d %d\n", blind, handled);
}
#else
// The processor's trap flag raises a signal after each instruction. The kernel kills a thread that blocks it, as a
// probe does when it asks for room, so a pass ends at any system call and is made again.
static void single_steps() {
    static constexpr unsigned trap_flag = 0x100;
    static volatile bool is_whole, is_over;
    note_outermost();
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t*, void* context) {
        greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
        if (!is_over && std::memcmp(reinterpret_cast<void*>(registers[REG_RIP]), "\x0f\x05", 2) != 0)
            return look_at_callers();
        registers[REG_EFL] &= ~greg_t{trap_flag};
        is_whole = is_over;
    };
    sigaction(SIGTRAP, &action, nullptr);
    while (!is_whole) {
        is_over = false;
        __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | trap_flag);
        t::plain(), t::hands_on_again(), t::generates();
        is_over = true;
    }
    std::printf("%d %d\n", blind, handled);
}
#endif

static void prints_own_code() {
    const unsigned char* volatile code = reinterpret_cast<const unsigned char*>(t::tails);
    for (int i = 0; i < 32; ++i) std::printf("%02x", code[i]);
}

// Most of these signals land in a probe. Each handler must also see through it to the callers.
static void storm() {
    note_outermost();
    every_few_microseconds([](int) { t::after(), look_at_callers(); });

    t::tiny_calls();
    static_cast<void>(signal(SIGALRM, SIG_IGN));
    std::printf("%d %d\n", blind, handled);
}

static void jumps_out_of_probes() {
    static volatile int escapes;
    static_cast<void>(sigsetjmp(t::landing, 1));
    if (escapes == 0) every_few_microseconds([](int) { escapes = escapes + 1, siglongjmp(t::landing, 1); });
    while (escapes < 2000) t::leaf();
    static_cast<void>(signal(SIGALRM, SIG_IGN));
    t::plain();
}

static void throws_from_a_fault() {
    struct sigaction action = {};
    action.sa_handler = [](int) { throw 7; };
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    try {
        sink = t::reads(nullptr);
    } catch (int value) {
        std::printf("caught %d\n", value);
    }
    t::after();
}

static void starts_processes() {
    if (fork() == 0) t::in_child();
    if (fork() == 0) execl(arguments[0], arguments[0], "new_program", nullptr);
    while (wait(nullptr) > 0) {
    }
    t::nap();
}

static void loads_plugins() {
    for (int i = 0; i < 6; ++i) {
        void* library = dlopen(arguments[2 + i % 2], RTLD_NOW);
        reinterpret_cast<void (*)(double)>(dlsym(library, "enter"))(0.001);
        dlclose(library);
    }
}

static void throttles_under_threads() {
    std::vector<std::jthread> threads(4);
    std::atomic<long> sum = 0;
    for (std::jthread& thread : threads) thread = std::jthread([&] { t::tiny_calls(), t::recurse(2), sum += sink; });
    threads.clear();
    t::nap();
    std::printf("%ld\n", sum.load());
}

// Each thread's handle is that of the one before, which the other creator joined.
static void joins() {
    for (int i = 0; i < 30; ++i) std::thread([] { std::thread(t::leaf).join(); }).join();
}

static void serves() {
    for (int i = 1; i <= 300; ++i) t::request(i);
}

static void early_and_late() {
    t::plain();
    for (int i = 0; i < 10; ++i) t::tiny_calls();
    t::after();
}

// Calls that all take the same time, as they do in an emulator, compress to nearly nothing.
static void uneven_calls() {
    for (uint64_t i = 0, state = 1; i < 500'000; ++i) {
        state = state * 2862933555777941757 + 1;
        for (uint64_t left = state >> 56; left != 0; --left) asm volatile("");
        t::leaf();
    }
}

int main(int argc, char** argv) {
    arguments = argv;
    return run_case(argc, argv,
                    {{"plain", t::plain},
                     {"tails", t::tails},
                     {"exceptions", t::catches},
                     {"longjmp", t::lands},
                     {"cancel", cancels},
                     {"signals", t::signals},
                     {"contexts", t::takes_turns},
                     {"fibers", t::runs_fibers},
                     {"migration", migrates},
                     {"generator", t::generates},
                     {"storm", storm},
                     {"single_steps", single_steps},
                     {"own_code", prints_own_code},
                     {"slow_recursion", [] { t::walks(11); }},
                     {"joins", joins},
                     {"escapes", jumps_out_of_probes},
                     {"fault", throws_from_a_fault},
                     {"processes", starts_processes},
                     {"new_program", t::in_new_program},
                     {"plugins", loads_plugins},
                     {"libraries", t::uses_libraries},
                     {"tiny", t::tiny_calls},
                     {"threads", throttles_under_threads},
                     {"serves", serves},
                     {"long", early_and_late},
                     {"uneven", uneven_calls},
                     {"killed", [] { t::plain(), static_cast<void>(raise(SIGKILL)); }}});
}
