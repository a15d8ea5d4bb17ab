// OpenCL work whose counts, sizes and times are known.
//
//   offload CASE ROUNDS [KERNEL_SHARE BESIDE_SHARE AFTER_SHARE]
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <fulcrum.h>

#include <array>
#include <cstdlib>
#include <utility>
#include <vector>

#include "work.h"

static long rounds;
static std::array<double, 3> shares = {1, 1, 1};
static cl_device_id device;
static cl_context context;
static cl_mem cells;
static cl_kernel spin;
static std::vector<char> bytes(1 << 20);

static void set_up() {
    const char* source =
        "kernel void spin(global ulong* cells, ulong steps) {"
        "  ulong state = cells[0];"
        "  for (; steps != 0; --steps) state = state * state + steps;"
        "  cells[0] = state;"
        "}";
    cl_platform_id platform = nullptr;
    if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS) std::puts("no platform"), std::exit(3);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    clBuildProgram(program, 1, &device, "", nullptr, nullptr);
    spin = clCreateKernel(program, "spin", nullptr);
    cells = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes.size(), nullptr, nullptr);
    clSetKernelArg(spin, 0, sizeof(cl_mem), &cells);
}

static cl_command_queue new_queue(cl_queue_properties flags = 0) {
    const std::array<cl_queue_properties, 3> properties = {CL_QUEUE_PROPERTIES, flags, 0};
    return clCreateCommandQueueWithProperties(context, device, flags != 0 ? properties.data() : nullptr, nullptr);
}

SEPARATE void launch(cl_command_queue queue, double units, cl_event* event = nullptr) {
    const size_t items = 1;
    const auto steps = static_cast<cl_ulong>(units * 600'000);
    clSetKernelArg(spin, 1, sizeof steps, &steps);
    clEnqueueNDRangeKernel(queue, spin, 1, nullptr, &items, nullptr, 0, nullptr, event);  // launch
    KEEP_FRAME();
}

SEPARATE void beside() { WORK(3 * shares[1]); }

SEPARATE void after() { WORK(4 * shares[2]); }

// Prints the kernels' seconds, as their own events have them.
void counted() {
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_ulong sum = 0;
    for (long round = 0; round < rounds; ++round) {
        cl_event event = nullptr;
        std::array<cl_ulong, 2> times = {};
        clEnqueueWriteBuffer(queue, cells, CL_FALSE, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr);
        launch(queue, 5, &event);
        clEnqueueReadBuffer(queue, cells, CL_TRUE, 0, 1000, bytes.data(), 0, nullptr, nullptr);
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(cl_ulong), times.data(), nullptr);
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &times[1], nullptr);
        clReleaseEvent(event);
        sum += times[1] - times[0];
    }
    std::printf("%.9f\n", static_cast<double>(sum) / 1e9);
}

void starved() {
    cl_command_queue queue = new_queue();
    for (long round = 0; round < rounds; ++round) launch(queue, 1), clFinish(queue), after();
}

// Prints the seconds that the rounds took.
void overlapped() {
    cl_command_queue queue = new_queue();
    launch(queue, 0), clFinish(queue);
    const double start = seconds_on(CLOCK_MONOTONIC);
    for (long round = 0; round < rounds; ++round) {
        launch(queue, 6 * shares[0]), clFlush(queue);
        beside();
        clFinish(queue);
        after();
        FULCRUM_PROGRESS_NAMED("round");
    }
    std::printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
}

void polled() {
    cl_command_queue queue = new_queue();
    for (long round = 0; round < rounds; ++round) {
        cl_event event = nullptr;
        launch(queue, 40, &event), clFlush(queue);
        for (cl_int status = CL_QUEUED; status > CL_COMPLETE;)
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
        clReleaseEvent(event);
        FULCRUM_PROGRESS_NAMED("round");
    }
}

void two_queues() {
    const std::array queues = {new_queue(), new_queue()};
    for (long round = 0; round < rounds; ++round) {
        for (cl_command_queue queue : queues) launch(queue, 5);
        for (cl_command_queue queue : queues) clFinish(queue);
        FULCRUM_PROGRESS_NAMED("round");
    }
}

// Prints what would give a profiler away.
void looks_around() {
    cl_command_queue queue = new_queue();
    cl_event event = nullptr;
    cl_ulong value = 0;
    size_t size = 0;
    launch(queue, 0, &event), clFinish(queue);
    std::printf("%d ", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof value, &value, nullptr));
    clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof value, &value, nullptr);
    clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, nullptr, &size);
    std::printf("%lu %zu %d\n", value, size,
                clEnqueueReadBuffer(queue, cells, CL_TRUE, 0, 1 << 30, bytes.data(), 0, nullptr, nullptr));
}

// Prints the seconds for each. With a kernel's share of 0, the queue has profiling on by itself.
// With a share of 0 the program times each launch itself, which is what the interface costs.
void flood() {
    cl_command_queue queue = new_queue(shares[0] == 0 ? CL_QUEUE_PROFILING_ENABLE : 0);
    launch(queue, 0), clFinish(queue);
    const double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    std::vector<cl_event> events;
    for (long round = 1; round < rounds; ++round) {
        launch(queue, 0, shares[0] == 0 ? &events.emplace_back() : nullptr);
        if (round % 200 != 0) continue;
        clFinish(queue);
        for (cl_event event : std::exchange(events, {})) {
            cl_ulong time = 0;
            for (const cl_profiling_info moment : {CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END})
                clGetEventProfilingInfo(event, moment, sizeof time, &time, nullptr);
            clReleaseEvent(event);
        }
    }
    clFinish(queue);
    std::printf("%.9f\n", (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) / static_cast<double>(rounds));
}

int main(int argc, char** argv) {
    rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
    for (int i = 3; i < argc; ++i) shares.at(i - 3) = std::strtod(argv[i], nullptr);
    set_up();
    return run_case(argc, argv,
                    {{"counted", counted},
                     {"starved", starved},
                     {"overlapped", overlapped},
                     {"polled", polled},
                     {"two_queues", two_queues},
                     {"looks_around", looks_around},
                     {"flood", flood}});
}
