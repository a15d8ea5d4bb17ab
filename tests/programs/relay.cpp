// Two named threads work one after the other, while the first holds a lock that the second wants.
//
//   relay [EXTRA_SECONDS]
#include <fulcrum.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "work.h"

static std::mutex baton;

#ifdef MOVED
#line 500
#endif

SEPARATE void early_step() {
    WORK_FOR(0.03);  // early
}

SEPARATE void late_step(double extra) {
    WORK_FOR(0.015 + extra);  // late
}

int main(int argc, char** argv) {
    constexpr int steps = 10;
    const double extra = argc > 1 ? std::strtod(argv[1], nullptr) / steps : 0;
    std::atomic<bool> has_baton = false;
    const std::jthread first([&] {
        pthread_setname_np(pthread_self(), "first");
        const std::lock_guard hold(baton);
        has_baton = true;
        for (int i = 0; i < steps; ++i) early_step();
    });
    const std::jthread second([&] {
        pthread_setname_np(pthread_self(), "second");
        while (!has_baton) usleep(100);
        const std::lock_guard hold(baton);
        FULCRUM_MARK("handed over");
        for (int i = 0; i < steps; ++i) {
            FULCRUM_REGION("lap");
            FULCRUM_ANNOTATE_INT("number", i);
            FULCRUM_COUNTER("laps", i);
            late_step(extra);
        }
    });
    return 0;
}
