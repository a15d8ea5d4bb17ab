// Ways to wait for a device, for cuda_stand_in.cpp. A round's kernels take 8 ms, and `beside` runs meanwhile.
//
//   cuda_loops WAY ROUNDS MILLISECONDS_BESIDE
#include <fulcrum.h>

#include "work.h"

extern "C" {
void start_cuda();
void launch_kernel(double milliseconds);
void await_all_kernels_but(size_t count);
bool is_device_idle();
}

static long rounds;
static double work_beside;

SEPARATE void beside() { WORK(work_beside); }

template <class Round>
void repeat(Round one_round) {
    start_cuda();
    for (long round = 0; round < rounds; ++round) {
        one_round();
        FULCRUM_PROGRESS_NAMED("round");
    }
    await_all_kernels_but(0);
}

void ahead() {
    repeat([] {
        for (int i = 0; i < 20; ++i) launch_kernel(0.4);
        beside();
        await_all_kernels_but(20);
    });
}

void polled() {
    repeat([] {
        launch_kernel(8);
        beside();
        while (!is_device_idle()) {
        }
    });
}

// Only a full queue holds the host back.
void unawaited() {
    repeat([] {
        for (int i = 0; i < 400; ++i) launch_kernel(0.02);
        beside();
    });
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    rounds = std::strtol(argv[2], nullptr, 10);
    work_beside = std::strtod(argv[3], nullptr);
    return run_case(argc, argv, {{"ahead", ahead}, {"polled", polled}, {"unawaited", unawaited}});
}
