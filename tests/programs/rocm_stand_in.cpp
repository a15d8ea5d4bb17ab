// Stands in for HIP's, ROCTx's and RCCL's libraries, on the device of hsa_stand_in.cpp.
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <array>
#include <utility>

#include "hsa_packets.h"
#include "work.h"

struct ihipEvent_t {  // NOLINT(readability-identifier-naming)
    double time = 0;
};

using Tracer = int (*)(uint32_t domain, uint32_t operation, void* data);

static Tracer tracer;
static int events_recorded;
static int questions;
static int registers = 40;
static hipError_t last_error;
static hipError_t last_result;
static bool is_capturing;
static int depth;

static double occupy(double seconds) { return occupy_device(seconds); }

static hsa_queue_t* own_queue() {
    static hsa_queue_t* queue = std::getenv("NEWEST_HIP") != nullptr ? make_queue(false) : new_queue();
    return hsa_amd_profiling_set_profiler_enabled(queue, 1), queue;
}

// A kernel has a signal only for a tracer, and from a small pool. Launching takes the host a while, and the first time
// it also loads code, with a kernel of its own.
static void dispatch(const void* kernel) {
    static const std::array pool = {new_signal(0), new_signal(0), new_signal(0)};
    static size_t launches = 0;
    // The answer 0 would have HIP read fields that only AMD's tracer knows how to fill in.
    std::array<char, 64> call = {};
    if (tracer != nullptr && tracer(3, 107, call.data()) == 0) std::abort();
    if (launches == 0) ring_doorbell(own_queue(), add_packet(own_queue(), "brief", new_signal()));
    WORK_FOR(launches == 0 ? 0.005 : 0.0005);
    hsa_signal_t signal = {};
    if (++launches; tracer != nullptr && tracer(2, 0, nullptr) == 0 && std::getenv("OLD_HIP") == nullptr) {
        wait_for(signal = pool[launches % pool.size()]);
        hsa_signal_silent_store_relaxed(signal, 1);
    }
    ring_doorbell(own_queue(), add_packet(own_queue(), static_cast<const char*>(kernel), signal));
    ring_doorbell(own_queue(), add_packet(own_queue(), nullptr, {}));
}

// As since ROCm 7: an error stays until it is fetched, and the result of the very last call is kept apart.
static hipError_t returns(hipError_t result = hipSuccess) {
    if (result != hipSuccess && result != hipErrorNotReady) last_error = result;
    return last_result = result;
}

// NOLINTBEGIN(readability-identifier-naming, misc-unused-parameters)
extern "C" {
void print_counts() { std::printf("%d events, %d questions\n", events_recorded, questions); }

void hipRegisterTracerCallback(Tracer given) { tracer = given; }

// This is not wrapped, and what it asks of HSA is still not the program's.
hipError_t hipInit(unsigned /*flags*/) {
    const hsa_signal_t done = new_signal();
    ring_doorbell(own_queue(), add_packet(own_queue(), "brief", new_signal()));
    hsa_amd_memory_async_copy(&depth, the_gpu, &depth, the_gpu, 1, 0, nullptr, done);
    return wait_for(done), returns();
}

// The next kernel at the same address is another.
hipError_t hipModuleUnload(hipModule_t /*module*/) { return registers += 10, returns(); }

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
hipError_t hipPeekAtLastError() { return returns(last_error); }
hipError_t hipExtGetLastError() { return std::exchange(last_result, hipSuccess); }
hipError_t hipGetDevice(int* device) { return *device = 0, returns(); }
hipError_t hipDeviceGetName(char* name, int size, hipDevice_t /*device*/) {
    return std::snprintf(name, size, "stand-in"), returns();
}
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
    if (flags != hipEventDefault) return returns(hipErrorInvalidValue);
    return *event = new ihipEvent_t, returns();
}
hipError_t hipEventRecord(hipEvent_t event, hipStream_t /*stream*/) {
    ++events_recorded;
    return event->time = occupy(0), returns(is_capturing ? hipErrorCapturedEvent : hipSuccess);
}
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t from, hipEvent_t to) {
    if (std::max(from->time, to->time) > seconds_on(CLOCK_MONOTONIC)) return returns(hipErrorNotReady);
    return *milliseconds = static_cast<float>(1000 * (to->time - from->time)), returns();
}
hipError_t hipStreamBeginCapture(hipStream_t /*stream*/, hipStreamCaptureMode /*mode*/) {
    return is_capturing = true, returns();
}
hipError_t hipStreamIsCapturing(hipStream_t /*stream*/, hipStreamCaptureStatus* status) {
    return *status = is_capturing ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone, returns();
}
const char* hipKernelNameRefByPtr(const void* function, hipStream_t /*stream*/) {
    return static_cast<const char*>(function);
}
hipError_t hipFuncGetAttributes(hipFuncAttributes* needs, const void* /*function*/) {
    return ++questions, needs->numRegs = registers, needs->sharedSizeBytes = 512, returns();
}
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*function*/, int /*threads*/,
                                                        size_t /*shared*/) {
    return ++questions, *blocks = 8, returns();
}
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t what, int /*device*/) {
    return ++questions, *value = what == hipDeviceAttributeWarpSize ? 64 : 2048, returns();
}
hipError_t hipModuleLaunchKernel(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                 hipStream_t, void**, void**) {
    return returns(hipErrorInvalidValue);
}

hipError_t hipLaunchKernel(const void* function, dim3 blocks, dim3 /*threads*/, void** /*arguments*/, size_t /*shared*/,
                           hipStream_t /*stream*/) {
    return blocks.x == 0 ? returns(hipErrorInvalidConfiguration) : (dispatch(function), returns());
}

hipError_t hipDeviceSynchronize() {
    for (const double end = occupy(0); seconds_on(CLOCK_MONOTONIC) < end;) {
    }
    return returns();
}

hipError_t hipMemcpy(void* /*to*/, const void* /*from*/, size_t /*size*/, hipMemcpyKind /*kind*/) {
    return occupy(0.0001), hipDeviceSynchronize();
}

// Only the block that hipHostMalloc gives is known to the runtime.
static std::array<char, 4096> pinned;
hipError_t hipHostMalloc(void** block, size_t /*size*/, unsigned /*flags*/) {
    return *block = pinned.data(), returns();
}
hipError_t hipHostFree(void* /*block*/) { return hipDeviceSynchronize(); }
hipError_t hipMemGetAddressRange(hipDeviceptr_t* start, size_t* size, hipDeviceptr_t address) {
    if (address != pinned.data()) return returns(hipErrorNotFound);
    return *start = pinned.data(), *size = pinned.size(), returns();
}
hipError_t hipMemcpyAsync(void* to, const void* /*from*/, size_t /*size*/, hipMemcpyKind /*kind*/,
                          hipStream_t /*stream*/) {
    return occupy(0.0001), to == pinned.data() ? returns() : hipDeviceSynchronize();
}
hipError_t hipMemsetD32Async(hipDeviceptr_t /*to*/, int /*value*/, size_t /*count*/, hipStream_t /*stream*/) {
    return occupy(0.0001), returns();
}
hipError_t hipMemset2DAsync(void*, size_t, int, size_t, size_t, hipStream_t) { return occupy(0.0001), returns(); }
hipError_t hipMemcpyBatchAsync(void**, void**, size_t*, size_t, void*, size_t*, size_t, size_t*, hipStream_t) {
    return occupy(0.0001), returns();
}
hipError_t hipLaunchKernelExC(const void* /*settings*/, const void* function, void** /*arguments*/) {
    return dispatch(function), returns();
}

int roctxProfilerPause(uint64_t /*thread*/) { return 0; }
int roctxProfilerResume(uint64_t /*thread*/) { return 0; }
int roctxRangePushA(const char* /*name*/) { return depth++; }
int roctxRangePop() { return --depth; }
void roctxMarkA(const char* /*name*/) {}
uint64_t roctxRangeStartA(const char* /*name*/) {
    static uint64_t last = 0;
    return ++last;
}
void roctxRangeStop(uint64_t /*number*/) {}

int ncclAllReduce(const void* /*from*/, void* /*to*/, size_t /*count*/, int /*type*/, int /*operation*/,
                  void* /*communicator*/, hipStream_t /*stream*/) {
    return 0;
}
}
// NOLINTEND(readability-identifier-naming, misc-unused-parameters)
