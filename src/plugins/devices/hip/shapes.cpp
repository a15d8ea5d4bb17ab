#include "plugins/devices/hip/shapes.h"

#include <tuple>

namespace fulcrum::plugins::devices {
namespace {

// The kernel, the device, and a block's threads and dynamic shared memory.
using ShapeKey = std::tuple<const void*, hipFunction_t, int, std::array<uint32_t, 3>, uint32_t>;

constinit Mutex shapes_mutex;
auto& known_shapes = *new std::map<ShapeKey, wire::KernelShape>;

wire::KernelShape ask_for_shape(const Request& request, int device) {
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

}  // namespace

wire::KernelShape whole_shape(const Request& request, int device) {
    // Shared memory may follow the size of the input.
    constexpr size_t most_known = 1 << 14;
    const ShapeKey key = {request.function, request.module_function, device, request.shape.threads,
                          request.shape.shared_bytes};
    std::unique_lock lock(shapes_mutex);
    auto found = known_shapes.find(key);
    if (found == known_shapes.end()) {
        // HIP may take the loader's lock, under which a library's shapes are forgotten.
        lock.unlock();
        const wire::KernelShape asked = ask_for_shape(request, device);
        lock.lock();
        if (known_shapes.size() >= most_known) known_shapes.clear();
        found = known_shapes.emplace(key, asked).first;
    }
    wire::KernelShape shape = found->second;
    if (shape.thread_count() != 0) shape.blocks = request.shape.blocks;
    return shape;
}

void forget_shapes() {
    const std::lock_guard lock(shapes_mutex);
    known_shapes.clear();
}

}  // namespace fulcrum::plugins::devices
