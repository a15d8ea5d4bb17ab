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

}  // namespace fulcrum::plugins::devices
