// In each round one thread waits for about 4 ms, while another works and is waited for by nothing. So a shorter wait
// gains in full, and quicker work nothing.
//
//   external_waits WAIT ROUNDS [PLACE [PIPE]]
#include <arpa/inet.h>
#include <fcntl.h>
#include <fulcrum.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <fstream>
#include <future>
#include <thread>

#include "processor.h"
#include "work.h"

using namespace std::chrono_literals;

static long rounds;
static const char* place;
static const char* named_pipe;
static int descriptor;

SEPARATE void meanwhile() { WORK(4); }

static void beside_work(void (*wait)()) {
    keep_to_processor(0);
    const std::jthread other([](const std::stop_token& stop) {
        keep_to_processor(1);
        while (!stop.stop_requested()) meanwhile();
    });
    for (long i = 0; i < rounds; ++i) {
        wait();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

SEPARATE void wait_asleep() {
    std::this_thread::sleep_for(4ms);
    KEEP_FRAME();
}

SEPARATE void wait_for_condition() {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    if (std::condition_variable().wait_for(lock, 4ms, [] { return false; })) std::abort();
}

SEPARATE void wait_for_future() {
    std::promise<void> never_kept;
    if (never_kept.get_future().wait_for(4ms) != std::future_status::timeout) std::abort();
}

SEPARATE void wait_in_poll() {
    if (poll(nullptr, 0, 4) != 0) std::abort();
}

SEPARATE void wait_for_peer() {
    char byte = 0;
    if (write(descriptor, &byte, 1) != 1 || read(descriptor, &byte, 1) != 1) std::abort();
}

SEPARATE void wait_in_stream() {
    static FILE* const stream = fdopen(descriptor, "r");
    if (write(descriptor, "", 1) != 1 || getc_unlocked(stream) == EOF) std::abort();
}

SEPARATE void wait_in_open() {
    char byte = 'o';
    const int opened = write(descriptor, &byte, 1) == 1 ? open(named_pipe, O_RDONLY) : -1;
    // Until the other end has closed it, or the next open would not wait.
    if (opened < 0 || read(opened, &byte, 1) != 0 || close(opened) != 0) std::abort();
}

SEPARATE void wait_in_select() {
    timeval length = {0, 4000};
    if (select(0, nullptr, nullptr, nullptr, &length) != 0) std::abort();
}

SEPARATE void wait_in_kernel() {
    static char zeros[1 << 22];
    for (const double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.004;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;) {
        if (read(descriptor, zeros, sizeof zeros) <= 0) std::abort();
    }
}

SEPARATE void wait_for_disk() {
    static const char block[4096] = {};
    if (pwrite(descriptor, block, sizeof block, 0) <= 0 || fsync(descriptor) != 0) std::abort();
}

static sockaddr_in on_loopback(long port) {
    return {AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
}

// Prints its port, and answers one client slowly: with a byte, or by opening the pipe.
static void slow_server() {
    sockaddr_in address = on_loopback(0);
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener, generic, size) != 0 || listen(listener, 1) != 0 || getsockname(listener, generic, &size) != 0)
        std::abort();
    std::printf("%d\n", ntohs(address.sin_port));
    const int client = accept(listener, nullptr, nullptr);
    for (char byte = 0; read(client, &byte, 1) == 1 && usleep(4000) == 0;) {
        if (byte == 'o' ? close(open(named_pipe, O_WRONLY)) != 0 : write(client, &byte, 1) != 1) break;
    }
}

template <void (*Wait)()>
void asks_peer() {
    const sockaddr_in address = on_loopback(std::strtol(place, nullptr, 10));
    descriptor = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) std::abort();
    beside_work(Wait);
}

static void reads_zeros() {
    descriptor = open("/dev/zero", O_RDONLY);
    beside_work(wait_in_kernel);
}

static void syncs() {
    descriptor = open(place, O_WRONLY | O_CREAT, 0600);
    for (const double until = seconds_on(CLOCK_MONOTONIC) + 0.007 * static_cast<double>(rounds);
         seconds_on(CLOCK_MONOTONIC) < until;) {
        wait_for_disk();
        FULCRUM_PROGRESS_NAMED("round");
    }
}

// As in a queue of timers, a deadline is moved during its wait. Prints how many waits kept to the old one.
static void moves_deadlines() {
    static timespec until;
    static sem_t never_posted;
    sem_init(&never_posted, 0, 0);
    const std::jthread worker([](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            meanwhile();
            FULCRUM_PROGRESS_NAMED("round");
        }
    });
    int kept = 0;
    for (long i = 0; i < rounds; ++i) {
        const double start = seconds_on(CLOCK_REALTIME);
        const auto end = static_cast<long>((start + 0.06) * 1e9);
        until = {end / 1'000'000'000, end % 1'000'000'000};
        const std::jthread mover([](const std::stop_token& stop) {
            // Not before the kernel has read it.
            for (long call = 0; !stop.stop_requested() && call != SYS_futex; usleep(1000))
                std::ifstream("/proc/self/task/" + std::to_string(getpid()) + "/syscall") >> call;
            until.tv_sec += 4;
        });
        sem_timedwait(&never_posted, &until);
        kept += seconds_on(CLOCK_REALTIME) < start + 4 ? 1 : 0;
    }
    std::printf("%d\n", kept);
}

// A signal is due just after each timeout. Prints how many waits it cut short, and how many of those then claimed to
// have timed out or spoilt their set.
static void selects() {
    static volatile sig_atomic_t was_cut_short;
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t*, void* context) {
        was_cut_short = result_in(*static_cast<ucontext_t*>(context)) == -EINTR ? 1 : 0;
    };
    sigaction(SIGALRM, &action, nullptr);
    sigaddset(&action.sa_mask, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);
    const std::jthread worker([](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            meanwhile();
            FULCRUM_PROGRESS_NAMED("round");
        }
    });
    pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
    int silent[2] = {};
    if (pipe(silent) != 0) std::abort();
    int cut = 0;
    int wrong = 0;
    for (long i = 0; i < rounds; ++i) {
        fd_set watched = {};
        FD_SET(silent[0], &watched);
        timeval length = {0, 10'000};
        itimerval alarm = {{}, {0, 12'000}};
        was_cut_short = 0;
        setitimer(ITIMER_REAL, &alarm, nullptr);
        const int result = select(silent[0] + 1, &watched, nullptr, nullptr, &length);
        wrong += was_cut_short != 0 && (result != -1 || errno != EINTR || !FD_ISSET(silent[0], &watched)) ? 1 : 0;
        cut += was_cut_short;
        setitimer(ITIMER_REAL, &(alarm = {}), nullptr);
    }
    std::printf("%d %d\n", cut, wrong);
}

int main(int argc, char** argv) {
    rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
    place = argc > 3 ? argv[3] : "";
    named_pipe = argc > 4 ? argv[4] : "";
    return run_case(argc, argv,
                    {{"wait_asleep", [] { beside_work(wait_asleep); }},
                     {"wait_for_condition", [] { beside_work(wait_for_condition); }},
                     {"wait_for_future", [] { beside_work(wait_for_future); }},
                     {"wait_in_poll", [] { beside_work(wait_in_poll); }},
                     {"wait_in_kernel", reads_zeros},
                     {"wait_in_select", [] { beside_work(wait_in_select); }},
                     {"wait_for_peer", asks_peer<wait_for_peer>},
                     {"wait_in_stream", asks_peer<wait_in_stream>},
                     {"wait_in_open", asks_peer<wait_in_open>},
                     {"selects", selects},
                     {"wait_for_disk", syncs},
                     {"moves_deadlines", moves_deadlines},
                     {"slow_server", slow_server}});
}
