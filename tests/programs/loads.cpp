// Loads for measuring the profiler's own cost. Each prints the seconds that it took.
#include <unistd.h>

#include <thread>

#include "work.h"

static const char* stop_file;

SEPARATE void compute(int depth) {
    if (depth == 0) WORK(800);
    if (depth != 0) compute(depth - 1);
    KEEP_FRAME();
}

// Two threads hand over to each other after every 50 microseconds of work.
void ping_pong() {
    int there[2] = {};
    int back[2] = {};
    if (pipe(there) != 0 || pipe(back) != 0) std::exit(1);
    const auto play = [](int in, int out, bool serves) {
        char ball = 0;
        for (int i = 0; i < 5000; ++i) {
            if (!serves && read(in, &ball, 1) != 1) break;
            WORK(0.06);
            if (write(out, &ball, 1) != 1 || (serves && read(in, &ball, 1) != 1)) break;
        }
    };
    const std::jthread other(play, there[0], back[1], false);
    play(back[0], there[1], true);
}

// Each bit of `path` chooses a call site, so no stack comes twice.
SEPARATE void wander(uint64_t path, int depth) {
    if (depth == 0) {
        WORK(0.3);
    } else if (path % 2 == 0) {  // NOLINT(bugprone-branch-clone): two call sites
        wander(path / 2, depth - 1);
        asm volatile("nop");
    } else {
        wander(path / 2, depth - 1);
        asm volatile("nop; nop");
    }
}

void wander_until_told() {
    for (uint64_t path = 1; access(stop_file, F_OK) != 0; path = path * 2862933555777941757 + 3) wander(path >> 20, 40);
}

int main(int argc, char** argv) {
    const double start = seconds_on(CLOCK_MONOTONIC);
    stop_file = argv[argc - 1];
    const int status = run_case(argc, argv,
                                {{"compute", [] { compute(20); }},
                                 {"ping_pong", ping_pong},
                                 {"wander", wander_until_told},
                                 {"clock", [] { std::printf("%f\n", seconds_on(CLOCK_MONOTONIC)); }}});
    std::printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
    return status;
}
