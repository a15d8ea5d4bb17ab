// Ways to wait for a device, for cuda_stand_in.cpp. `beside` runs beside each round's kernels, for a share of their
// time.
//
//   cuda_loops WAY SECONDS SHARE
#include <fulcrum.h>

#include "work.h"

extern "C" {
void start_cuda();
void launch_kernel(double milliseconds);
void await_all_kernels_but(size_t count);
bool is_device_idle();
}

static double seconds;
static double share;

SEPARATE void beside(double milliseconds) { WORK(share * milliseconds); }

template <class Round>
void repeat(double milliseconds, Round one_round) {
    start_cuda();
    for (auto rounds = static_cast<long>(1000 * seconds / milliseconds); rounds > 0; --rounds) {
        one_round();
        FULCRUM_PROGRESS_NAMED("round");
    }
    await_all_kernels_but(0);
}

void ahead() {
    repeat(8, [] {
        for (int i = 0; i < 20; ++i) launch_kernel(0.4);
        beside(8);
        await_all_kernels_but(20);
    });
}

// The device is idle for as long as other load keeps the host from noticing, so a round is many times that.
void polled() {
    repeat(40, [] {
        launch_kernel(40);
        beside(40);
        while (!is_device_idle()) {
        }
    });
}

// Only a full queue holds the host back.
void unawaited() {
    repeat(8, [] {
        for (int i = 0; i < 400; ++i) launch_kernel(0.02);
        beside(8);
    });
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    seconds = std::strtod(argv[2], nullptr);
    share = std::strtod(argv[3], nullptr);
    return run_case(argc, argv, {{"ahead", ahead}, {"polled", polled}, {"unawaited", unawaited}});
}
