// What each of HIP's calls asks of the device, and whether it waits for it. The rules are those of ROCm's runtime, in
// hipamd/src/hip_memory.cpp.
#pragma once

#include <optional>

#include "plugins/devices/hip/timing.h"

namespace fulcrum::plugins::devices {

struct Request {
    DeviceKind kind = DeviceKind::kernel;
    hipStream_t stream = nullptr;
    uint64_t bytes = 0;
    bool waits = false;
    // For a kernel, one of these.
    const void* function = nullptr;
    hipFunction_t module_function = nullptr;
    const char* name = nullptr;
    wire::KernelShape shape = {};  // As far as the arguments tell it.
};

// A call that has none is the synchronous form.
using AnyStream = std::optional<hipStream_t>;

// A null pointer stands for memory of the device.
Request copy_request(const void* to, const void* from, uint64_t bytes, hipMemcpyKind direction, AnyStream stream);
Request fill_request(const void* to, uint64_t bytes, AnyStream stream);
Request batch_request(void** to, void** from, const size_t* sizes, size_t count, hipStream_t stream);

}  // namespace fulcrum::plugins::devices
