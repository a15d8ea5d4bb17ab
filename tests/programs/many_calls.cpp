// many_calls CALLS THREADS: prints the nanoseconds for each call of a tiny function, and for two reads of the clock.
#include <thread>
#include <vector>

#include "processor.h"
#include "work.h"

static thread_local volatile uint64_t state;

extern "C" SEPARATE void leaf(uint64_t number) { state = state * 5 + number; }

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const uint64_t calls = std::strtoull(argv[1], nullptr, 10);
    const double began = seconds_on(CLOCK_MONOTONIC);
    std::vector<std::jthread> threads(std::strtoull(argv[2], nullptr, 10));
    for (std::jthread& thread : threads) {
        thread = std::jthread([=] {
            for (uint64_t i = 0; i < calls; ++i) leaf(i);
        });
    }
    threads.clear();
    const double called = seconds_on(CLOCK_MONOTONIC);
    for (int i = 0; i < 2'000'000; ++i) state = read_counter();
    std::printf("%.2f %.2f\n", (called - began) * 1e9 / static_cast<double>(calls),
                (seconds_on(CLOCK_MONOTONIC) - called) * 1e3);
}
