// Stands in for HIP's, ROCTx's and RCCL's libraries, with a device on which a kernel takes 2 ms and a copy 0.1 ms.
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <array>
#include <utility>

#include "work.h"

struct ihipEvent_t {  // NOLINT(readability-identifier-naming)
    double time = 0;
};

static double busy_until;
static hipError_t last_error;
static hipError_t last_result;
static bool is_capturing;
static int depth;

static double occupy(double seconds) {
    return busy_until = std::max(busy_until, seconds_on(CLOCK_MONOTONIC)) + seconds;
}

// As since ROCm 7: an error stays until it is fetched, and the result of the very last call is kept apart.
static hipError_t returns(hipError_t result = hipSuccess) {
    if (result != hipSuccess && result != hipErrorNotReady) last_error = result;
    return last_result = result;
}

// NOLINTBEGIN(readability-identifier-naming, misc-unused-parameters)
extern "C" {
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
    return needs->numRegs = 40, needs->sharedSizeBytes = 512, returns();
}
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*function*/, int /*threads*/,
                                                        size_t /*shared*/) {
    return *blocks = 8, returns();
}
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t what, int /*device*/) {
    return *value = what == hipDeviceAttributeWarpSize ? 64 : 2048, returns();
}
hipError_t hipModuleLaunchKernel(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                 hipStream_t, void**, void**) {
    return returns(hipErrorInvalidValue);
}

hipError_t hipLaunchKernel(const void* /*function*/, dim3 blocks, dim3 /*threads*/, void** /*arguments*/,
                           size_t /*shared*/, hipStream_t /*stream*/) {
    return blocks.x == 0 ? returns(hipErrorInvalidConfiguration) : (occupy(0.002), returns());
}

hipError_t hipDeviceSynchronize() {
    while (seconds_on(CLOCK_MONOTONIC) < busy_until) {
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
hipError_t hipLaunchKernelExC(const void* /*settings*/, const void* /*function*/, void** /*arguments*/) {
    return occupy(0.002), returns();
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
