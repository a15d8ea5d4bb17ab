// HIP's host calls, for rocm_stand_in.cpp or for a real runtime that has no device. Prints the errors that it meets.
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier)
#include <fulcrum.h>
#include <hip/hip_runtime_api.h>

#include <array>
#include <string_view>

#include "work.h"

extern "C" [[gnu::weak]] int ncclAllReduce(const void*, void*, size_t, int, int, void*, hipStream_t);

extern "C" [[gnu::weak]] hipError_t hipExtGetLastError();  // NOLINT(readability-identifier-naming)

SEPARATE void prepares() { WORK_FOR(0.004); }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] hipError_t hipLaunchKernelExC(const void*, const void*, void**);
extern "C" [[gnu::weak]] hipError_t hipMemcpyBatchAsync(void**, void**, size_t*, size_t, void*, size_t*, size_t,
                                                        size_t*, hipStream_t);
extern "C" [[gnu::weak]] void hipRegisterTracerCallback(int (*)(uint32_t, uint32_t, void*));
extern "C" [[gnu::weak]] void print_counts();
// NOLINTEND(readability-identifier-naming)

static int launch(const char* kernel, unsigned blocks = 1, unsigned threads = 64) {
    return hipLaunchKernel(kernel, blocks, threads, nullptr, 0, nullptr);
}

// More kernels between two waits than HIP has signals, beside a tracer of the program's own.
int launches_ahead() {
    static int calls_traced = 0;
    int errors = hipInit(0);
    hipRegisterTracerCallback([](uint32_t domain, uint32_t, void*) { return calls_traced += domain == 3 ? 1 : 0, -1; });
    errors += launch("long");
    errors += hipDeviceSynchronize();
    for (unsigned round = 0; round < 20; ++round) errors += launch(round % 2 == 0 ? "long" : "brief", 1 + round);
    errors += hipMemsetD32Async(&calls_traced, 0, 1, nullptr);
    errors += hipDeviceSynchronize();
    std::printf("%d calls traced, ", calls_traced);
    print_counts();
    return errors;
}

// The kernels have one address, and each name is launched once.
int replaces_kernel() {
    std::array<char, 2> name = {"a"};
    int errors = launch(name.data());
    name[0] = 'b', errors += launch(name.data(), 7);
    name[0] = 'c', errors += launch(name.data(), 1, 128);
    errors += hipModuleUnload(nullptr);
    name[0] = 'd', errors += launch(name.data());
    return errors + hipDeviceSynchronize();
}

SEPARATE void beside() { WORK_FOR(0.001); }

int overlaps(int rounds) {
    int errors = 0;
    for (int round = 0; round < rounds; ++round) {
        for (int step = 0; step < 3; ++step) errors += launch("long");
        beside();
        errors += hipDeviceSynchronize();
        FULCRUM_PROGRESS_NAMED("round");
    }
    return errors;
}

// The copy to the host is to pinned memory or to pageable memory.
int uses_other_calls(bool is_pinned) {
    std::array<uint64_t, 8> pageable = {};
    void* pinned = nullptr;
    int errors = hipHostMalloc(&pinned, 4096, 0);
    errors += hipLaunchKernelExC(pageable.data(), "_Z5relaxPfi", nullptr);
    errors += hipMemsetD32Async(pinned, 0, 100, nullptr) + hipMemset2DAsync(pinned, 64, 0, 10, 3, nullptr);
    std::array blocks = {pinned, pinned};
    std::array<size_t, 2> sizes = {5, 6};
    errors += hipMemcpyBatchAsync(blocks.data(), blocks.data(), sizes.data(), 2, nullptr, nullptr, 0, nullptr, nullptr);
    errors += hipMemcpyAsync(is_pinned ? pinned : pageable.data(), pinned, 64, hipMemcpyDeviceToHost, nullptr);
    errors += hipHostFree(pinned);
    return errors + hipGetLastError();
}

int main(int count, char** words) {
    const std::string_view task = count > 1 ? words[1] : "";
    if (task == "ahead") return launches_ahead();
    if (task == "replaces") return replaces_kernel();
    if (task == "overlaps") return overlaps(static_cast<int>(std::strtol(words[2], nullptr, 10)));
    if (!task.empty()) return uses_other_calls(task == "pinned");
    const char* kernel = "_Z5relaxPfi";
    std::array<char, 4000> cells = {};
    int errors = 0;
    for (int round = 0; round < 40; ++round) {
        prepares();
        errors += hipMemcpy(cells.data(), cells.data(), cells.size(), hipMemcpyHostToDevice) != hipSuccess ? 1 : 0;
        static_cast<void>(hipLaunchKernel(kernel, {3, 2}, 100, nullptr, 64, nullptr));  // launch
        if (hipExtGetLastError != nullptr) errors += hipExtGetLastError() != hipSuccess ? 1 : 0;
        errors += hipGetLastError() != hipSuccess ? 1 : 0;
        errors += hipDeviceSynchronize() != hipSuccess ? 1 : 0;
    }
    constexpr int type_of_double = 8;
    if (ncclAllReduce != nullptr) ncclAllReduce(cells.data(), cells.data(), 500, type_of_double, 0, nullptr, nullptr);
    static_cast<void>(hipLaunchKernel(kernel, 0, 1, nullptr, 0, nullptr));
    std::printf("%d %d\n", errors, hipGetLastError());
    static_cast<void>(hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal));
    std::printf("%d\n", hipLaunchKernel(kernel, 1, 1, nullptr, 0, nullptr));
}
