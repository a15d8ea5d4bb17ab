// Rounds of work in `longer` and `shorter`, arranged in ways whose response to a faster stage is known.
//
//   two_stages ARRANGEMENT ROUNDS [LONGER_SHARE SHORTER_SHARE]
//
// The shares really scale the stages' work. Prints the seconds that the rounds took.
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "work.h"

#if defined(USE_COZ)
#include <coz.h>
#define PROGRESS() COZ_PROGRESS_NAMED("round")
#elif defined(NO_PROGRESS)
#define PROGRESS() KEEP_FRAME()
#else
#include <fulcrum.h>
#define PROGRESS() FULCRUM_PROGRESS_NAMED("round")
#endif

static long rounds;
static double longer_share = 1;
static double shorter_share = 1;

SEPARATE void longer() {
    WORK(6 * longer_share);  // longer
}

SEPARATE void shorter() {
    WORK(4 * shorter_share);  // shorter
}

template <class Meet>
void side_by_side(Meet meet) {
    keep_to_processor(0);
    const std::jthread other([&] {
        keep_to_processor(1);
        for (long i = 0; i < rounds; ++i) longer(), meet();
    });
    for (long i = 0; i < rounds; ++i) {
        shorter(), meet();
        PROGRESS();
    }
}

void at_barrier() {
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    side_by_side([] { pthread_barrier_wait(&barrier); });
}

void spinning() {
    static std::atomic<long> arrived;
    side_by_side([] {
        for (const long both = (arrived++ | 1) + 1; arrived < both;) {
        }
    });
}

void in_two_processes() {
    int ends[2] = {};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    keep_to_processor(0);
    const bool is_child = fork() == 0;
    if (is_child) keep_to_processor(1);
    const int end = ends[is_child ? 1 : 0];
    char byte = 0;
    for (long i = 0; i < rounds; ++i) {
        is_child ? longer() : shorter();
        if (write(end, &byte, 1) != 1 || read(end, &byte, 1) != 1) break;
        if (!is_child) PROGRESS();
    }
    if (is_child) _exit(0);
}

void in_turn() {
    for (long i = 0; i < rounds; ++i) {
        longer(), shorter();
        PROGRESS();
    }
}

// Nearly all of its time is in a system header and in libc.
void in_libraries() {
    std::vector<unsigned char> bytes(1 << 20);
    for (long i = 0; i < 4 * rounds; ++i) {
        bytes[0] = std::accumulate(bytes.begin(), bytes.end(), 0) % 2;  // accumulate
        for (int j = 0; j < 30; ++j)
            asm volatile("" ::"r"(std::memchr(bytes.data(), 7, bytes.size())) : "memory");  // memchr
        PROGRESS();
    }
}

int main(int argc, char** argv) {
    rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
    if (argc > 4) longer_share = std::strtod(argv[3], nullptr), shorter_share = std::strtod(argv[4], nullptr);
    const double start = seconds_on(CLOCK_MONOTONIC);
    const int status = run_case(argc, argv,
                                {{"barrier", at_barrier},
                                 {"spin", spinning},
                                 {"processes", in_two_processes},
                                 {"in_turn", in_turn},
                                 {"libraries", in_libraries}});
    std::printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
    return status;
}
