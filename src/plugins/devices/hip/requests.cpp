#include "plugins/devices/hip/requests.h"

namespace fulcrum::plugins::devices {
namespace {

// The start of the device's or the pinned block that holds `address`, or null for pageable memory. Asking about such
// memory is an error, which would replace one that the program has yet to fetch. So then it is not asked.
const void* block_holding(const void* address) {
    if (HIP(MemGetAddressRange) == nullptr) return address;
    const KeepingLastError keeping;
    if (keeping.has_programs_error()) return address;
    void* start = nullptr;
    size_t size = 0;
    if (HIP(MemGetAddressRange)(&start, &size, const_cast<void*>(address)) != hipSuccess) return nullptr;
    return start != nullptr ? start : address;
}

bool is_pageable(const void* address) { return address != nullptr && block_holding(address) == nullptr; }

DeviceKind kind_of(hipMemcpyKind direction) {
    return direction == hipMemcpyHostToDevice     ? DeviceKind::to_device
           : direction == hipMemcpyDeviceToHost   ? DeviceKind::to_host
           : direction == hipMemcpyDeviceToDevice ? DeviceKind::on_device
                                                  : DeviceKind::some_copy;
}

}  // namespace

Request copy_request(const void* to, const void* from, uint64_t bytes, hipMemcpyKind direction, AnyStream stream) {
    // Up to this size, pageable memory is copied to a buffer of the runtime's, and the call returns.
    constexpr uint64_t staged = 1 << 20;
    Request request = {kind_of(direction), stream.value_or(nullptr), bytes};
    if (request.kind == DeviceKind::on_device || bytes == 0) return request;
    request.waits = !stream || (request.kind != DeviceKind::to_device && is_pageable(to)) ||
                    (request.kind != DeviceKind::to_host && bytes > staged && is_pageable(from));
    return request;
}

// Even the synchronous form returns at once, if it fills a block from its start.
Request fill_request(const void* to, uint64_t bytes, AnyStream stream) {
    return {DeviceKind::fill, stream.value_or(nullptr), bytes, !stream && bytes != 0 && block_holding(to) != to};
}

Request batch_request(void** to, void** from, const size_t* sizes, size_t count, hipStream_t stream) {
    Request all = {DeviceKind::some_copy, stream};
    for (size_t i = 0; to != nullptr && from != nullptr && sizes != nullptr && i < count; ++i) {
        all.bytes += sizes[i];
        all.waits = all.waits || copy_request(to[i], from[i], sizes[i], hipMemcpyDefault, stream).waits;
    }
    return all;
}

wire::KernelShape whole_shape(const Request& request, int device) {
    const KeepingLastError keeping;
    wire::KernelShape shape = request.shape;
    const auto threads = static_cast<int>(shape.thread_count());
    hipFuncAttributes needs = {};
    int blocks = 0;
    if (request.function != nullptr) {
        if (HIP(FuncGetAttributes)(&needs, request.function) != hipSuccess) return {};
        static_cast<void>(call_library<"hipOccupancyMaxActiveBlocksPerMultiprocessor", hipError_t>(
            &blocks, request.function, threads, size_t{shape.shared_bytes}));
    } else {
        const auto ask = [&](int& value, auto what) {
            return HIP(FuncGetAttribute)(&value, what, request.module_function) == hipSuccess;
        };
        int shared = 0;
        if (!ask(needs.numRegs, HIP_FUNC_ATTRIBUTE_NUM_REGS) || !ask(shared, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES))
            return {};
        needs.sharedSizeBytes = shared;
        static_cast<void>(HIP(ModuleOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, request.module_function,
                                                                               threads, shape.shared_bytes));
    }
    shape.registers = needs.numRegs;
    shape.shared_bytes += needs.sharedSizeBytes;
    int warp_size = 0;
    int most_threads = 0;
    static_cast<void>(HIP(DeviceGetAttribute)(&warp_size, hipDeviceAttributeWarpSize, device));
    static_cast<void>(HIP(DeviceGetAttribute)(&most_threads, hipDeviceAttributeMaxThreadsPerMultiProcessor, device));
    if (warp_size > 0 && most_threads > 0) shape.occupancy = occupancy(blocks, threads, warp_size, most_threads);
    return shape;
}

}  // namespace fulcrum::plugins::devices
