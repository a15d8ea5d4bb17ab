// Cases of programs/offload.cpp, with the same arguments and output, for nvcc or hipcc.
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

#include <fulcrum.h>

#include <cstdlib>
#include <vector>

#include "../programs/work.h"

static long rounds;
static double shares[3] = {1, 1, 1};
static unsigned long* cells;
static std::vector<char> bytes(1 << 20);

__global__ void spin(unsigned long* cell, unsigned long steps) {
    unsigned long state = *cell;
    for (; steps != 0; --steps) state = state * state + steps;
    *cell = state;
}

SEPARATE void launch(double units) {
    spin<<<1, 1>>>(cells, static_cast<unsigned long>(units * 100'000));
    KEEP_FRAME();
}

SEPARATE void beside() { WORK(3 * shares[1]); }
SEPARATE void after() { WORK(4 * shares[2]); }

void counted() {
    GPU(Event_t) began, ended;
    GPU(EventCreate)(&began), GPU(EventCreate)(&ended);
    double sum = 0;
    for (long round = 0; round < rounds; ++round) {
        float milliseconds = 0;
        GPU(Memcpy)(cells, bytes.data(), bytes.size(), GPU(MemcpyHostToDevice));
        GPU(EventRecord)(began);
        launch(10);
        GPU(EventRecord)(ended);
        GPU(Memcpy)(bytes.data(), cells, 1000, GPU(MemcpyDeviceToHost));
        GPU(EventElapsedTime)(&milliseconds, began, ended);
        sum += milliseconds / 1000;
    }
    std::printf("%.9f\n", sum);
}

void overlapped() {
    launch(0), GPU(DeviceSynchronize)();
    const double start = seconds_on(CLOCK_MONOTONIC);
    for (long round = 0; round < rounds; ++round) {
        launch(6 * shares[0]);
        beside();
        GPU(DeviceSynchronize)();
        after();
        FULCRUM_PROGRESS_NAMED("round");
    }
    std::printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
}

void flood() {
    launch(0), GPU(DeviceSynchronize)();
    const double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (long round = 1; round < rounds; ++round) {
        launch(0);
        if (round % 200 == 0) GPU(DeviceSynchronize)();
    }
    GPU(DeviceSynchronize)();
    std::printf("%.9f\n", (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) / static_cast<double>(rounds));
}

int main(int argc, char** argv) {
    rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
    for (int i = 3; i < argc && i < 6; ++i) shares[i - 3] = std::strtod(argv[i], nullptr);
    // Code is loaded at its first use, which would lie between the first two events.
    GPU(FuncAttributes) attributes;
    if (GPU(Malloc)(&cells, bytes.size()) != GPU(Success)) return std::puts("no device"), 3;
    GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(spin));
    return run_case(argc, argv, {{"counted", counted}, {"overlapped", overlapped}, {"flood", flood}});
}
