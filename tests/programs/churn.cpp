// Many threads, some of which come and go, and constant forking. Prints how often `step` ran in all its processes.
//
//   churn SECONDS THREADS
#include <fulcrum.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "work.h"

extern "C" SEPARATE void step() {
    WORK(0.02);
    FULCRUM_PROGRESS_NAMED("step");
}

int main(int count, char** words) {
    if (count < 3) return step(), 0;
    const double end = seconds_on(CLOCK_MONOTONIC) + std::strtod(words[1], nullptr);
    const long threads = std::strtol(words[2], nullptr, 10);
    std::atomic<long> steps = 0;
    const auto take_step = [&] { step(), ++steps; };
    std::vector<std::thread> workers;
    workers.reserve(threads);
    for (long i = 0; i < threads; ++i) {
        workers.emplace_back([&, i] {
            for (long round = i; seconds_on(CLOCK_MONOTONIC) < end; ++round) {
                round % 20 == 0 ? std::thread(take_step).join() : take_step();
                usleep(static_cast<useconds_t>((threads + i) * 1000));
            }
        });
    }
    for (int round = 0; seconds_on(CLOCK_MONOTONIC) < end; ++round, ++steps) {
        const pid_t child = fork();
        if (child == 0 && round % 4 == 0) execl(words[0], words[0], nullptr), _exit(1);
        if (child == 0) step(), _exit(0);
        int status = 1;
        if (waitpid(child, &status, 0) != child || status != 0) std::printf("a child ended with %d\n", status);
        usleep(10'000);
    }
    for (std::thread& worker : workers) worker.join();
    std::printf("steps %ld\n", steps.load());
    return 0;
}
