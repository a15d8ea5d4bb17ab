// HIP's host calls, for rocm_stand_in.cpp or for a real runtime that has no device. Prints the errors that it meets.
#define __HIP_PLATFORM_AMD__  // NOLINT(bugprone-reserved-identifier)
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
// NOLINTEND(readability-identifier-naming)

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
    if (count > 1) return uses_other_calls(std::string_view(words[1]) == "pinned");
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
