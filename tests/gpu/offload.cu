// Cases of programs/offload.cpp, with the same arguments and output, for nvcc or hipcc.
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#define MOST_THREADS hipDeviceAttributeMaxThreadsPerMultiProcessor
#else
#define GPU(name) cuda##name
#define MOST_THREADS cudaDevAttrMaxThreadsPerMultiProcessor
#endif

#include <fulcrum.h>
#include <unistd.h>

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

// Prints the seconds that all rounds took.
template <class Round>
void time_rounds(Round one_round) {
    launch(0), GPU(DeviceSynchronize)();
    const double start = seconds_on(CLOCK_MONOTONIC);
    for (long round = 0; round < rounds; ++round) {
        one_round(round);
        FULCRUM_PROGRESS_NAMED("round");
    }
    GPU(DeviceSynchronize)();
    std::printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
}

void overlapped() {
    time_rounds([](long) { launch(6 * shares[0]), beside(), GPU(DeviceSynchronize)(), after(); });
}

// The next kernel is always under way when the wait for one ends.
void ahead() {
    GPU(Event_t) ended[2];
    GPU(EventCreate)(&ended[0]), GPU(EventCreate)(&ended[1]);
    time_rounds([&](long round) {
        launch(12 * shares[0]), GPU(EventRecord)(ended[round % 2]);
        beside(), GPU(EventSynchronize)(ended[(round + 1) % 2]), after();
    });
}

void polled() {
    time_rounds([](long) {
        launch(6 * shares[0]), beside();
        while (GPU(StreamQuery)(nullptr) != GPU(Success)) {
        }
        after();
    });
}

// Only a full queue holds the host back.
void unawaited() {
    time_rounds([](long) {
        for (int i = 0; i < 100; ++i) launch(0.12 * shares[0]);
        beside(), after();
    });
}

// The launches take the host about as long as their kernels take the device.
void brief() {
    time_rounds([](long) {
        for (int i = 0; i < 500; ++i) launch(0.012 * shares[0]);
        beside(), GPU(DeviceSynchronize)(), after();
    });
}

void graphed() {
    GPU(Stream_t) stream;
    GPU(Graph_t) graph;
    GPU(GraphExec_t) ready;
    GPU(StreamCreate)(&stream);
    GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal));
    for (int i = 0; i < 20; ++i) spin<<<1, 1, 0, stream>>>(cells, static_cast<unsigned long>(30'000 * shares[0]));
    GPU(StreamEndCapture)(stream, &graph), GPU(GraphInstantiateWithFlags)(&ready, graph, 0);
    time_rounds([&](long) { GPU(GraphLaunch)(ready, stream), beside(), GPU(StreamSynchronize)(stream), after(); });
}

// Prints the kernel's registers and occupancy, as the GPU's runtime has them.
void shaped() {
    constexpr int threads = 96, shared_bytes = 40 << 10;
    GPU(FuncAttributes) attributes;
    int blocks = 0, most_threads = 0;
    GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(spin));
    GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, spin, threads, shared_bytes);
    GPU(DeviceGetAttribute)(&most_threads, MOST_THREADS, 0);
    spin<<<7, threads, shared_bytes>>>(cells, 1), GPU(DeviceSynchronize)();
    std::printf("%d %f\n", attributes.numRegs, 100.0 * blocks * threads / most_threads);
}

void sudden() {
    for (long round = 0; round < rounds; ++round) launch(0), GPU(DeviceSynchronize)();
    launch(1000);
    _exit(0);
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
    return run_case(argc, argv,
                    {{"counted", counted},
                     {"overlapped", overlapped},
                     {"ahead", ahead},
                     {"polled", polled},
                     {"unawaited", unawaited},
                     {"brief", brief},
                     {"graphed", graphed},
                     {"shaped", shaped},
                     {"sudden", sudden},
                     {"flood", flood}});
}
