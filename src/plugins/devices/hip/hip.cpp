// The calls of HIP that are wrapped.
#include "plugins/devices/hip/profiling.h"
#include "plugins/devices/hip/requests.h"
#include "plugins/devices/hip/shapes.h"
#include "plugins/devices/hsa/hsa.h"

namespace fulcrum::plugins::devices {
namespace {

std::string name_of_kernel(const Request& request) {
    const KeepingLastError keeping;
    const char* name = request.function != nullptr          ? HIP(KernelNameRefByPtr)(request.function, request.stream)
                       : request.module_function != nullptr ? HIP(KernelNameRef)(request.module_function)
                                                            : request.name;
    return name != nullptr ? name : "?";
}

// Apart from the wrappers, of which there are many.
struct TimedCall {
    TimedCall(const char* name, const Request& asked) : request(asked) {
        const auto legacy = reinterpret_cast<hipStream_t>(1);  // NOLINT(performance-no-int-to-ptr)
        if (request.stream == legacy) request.stream = nullptr;
        // These forms have a default stream of each thread's own.
        if (request.stream == nullptr && std::string_view(name).ends_with("_spt")) request.stream = hipStreamPerThread;
        item = {{0, 0, request.bytes, next_launch(), 0, 0, hip, request.kind}};
        item.events.is_one_kernel = request.function != nullptr || request.module_function != nullptr;
        begin_call(name, request.waits ? Effect::waits : Effect::none, hip, item.work.launch);
        is_timed = begin_timing(item, request.stream);
        if (is_timed && item.events.is_one_kernel) launched_by_hip = &item.events.packet;
    }

    hipError_t end(hipError_t result) {
        launched_by_hip = nullptr;
        if (!is_timed || result != hipSuccess || !end_timing(item, request.stream)) {
            give_back(item);
        } else {
            if (request.kind == DeviceKind::kernel) item.name = name_of_kernel(request);
            if (host->traces && request.shape.thread_count() != 0)
                item.work.shape = whole_shape(request, item.work.device);
            if (Items::add(std::move(item)) || request.waits) Items::collect();
        }
        end_call(request.bytes, result != hipSuccess);
        return result;
    }

    Request request;
    Item item;
    bool is_timed = false;
};

template <Text Name, class Signature>
struct Wrapping;

template <Text Name, class... Parameters>
struct Wrapping<Name, hipError_t(Parameters...)> {
    template <Effect Kind>
    static hipError_t plain(Parameters... arguments) {
        const bool collects = Kind == Effect::waits && !is_in_call();
        begin_call(Name.letters, Kind, hip);
        const auto result = call_library<Name, hipError_t>(arguments...);
        if (collects && result == hipSuccess) Items::collect();
        end_call(0, result != hipSuccess);
        return result;
    }

    // To free something waits for the whole device, and to free nothing does not.
    static hipError_t freeing(Parameters... block) {
        return ((block != nullptr) && ...) ? plain<Effect::waits>(block...) : plain<Effect::none>(block...);
    }

    static hipError_t polling(Parameters... arguments) {
        if (is_in_call()) return call_library<Name, hipError_t>(arguments...);
        begin_poll();
        const auto result = call_library<Name, hipError_t>(arguments...);
        end_poll(Name.letters, arguments..., result != hipErrorNotReady, Items::collect);
        return result;
    }

    // Another kernel may get the address of one that is gone.
    static hipError_t unloading(Parameters... arguments) {
        forget_shapes();
        return plain<Effect::none>(arguments...);
    }

    template <auto Describe>
    static hipError_t timed(Parameters... given) {
        if (is_in_call()) return call_library<Name, hipError_t>(given...);
        TimedCall call(Name.letters, Describe(given...));
        return call.end(call_library<Name, hipError_t>(given...));
    }
};

hipError_t reset_device() {
    forget_current_device();
    forget_shapes();
    return HIP(DeviceReset)();
}

// A library of the program's calls this as it is unloaded.
void unregister_code(void** modules) {
    forget_shapes();
    call_library<"__hipUnregisterFatBinary">(modules);
}

// hipLaunchConfig_t and HIP_LAUNCH_CONFIG, of ROCm 7, both begin like this.
struct LaunchSettings {
    std::array<uint32_t, 3> blocks;
    std::array<uint32_t, 3> threads;
    uint32_t shared_bytes;
    hipStream_t stream;
};

Request kernel_request(const void* function, const LaunchSettings& given) {
    return {.stream = given.stream, .function = function, .shape = {given.blocks, given.threads, given.shared_bytes}};
}
Request kernel_request(hipFunction_t function, const LaunchSettings& given) {
    Request request = kernel_request(static_cast<const void*>(nullptr), given);
    request.module_function = function;
    return request;
}

// Each of these describes a call by its arguments. `stream` is missing in the synchronous forms.
constexpr auto launch_kernel = [](const void* function, dim3 blocks, dim3 threads, void**, size_t shared,
                                  hipStream_t stream, auto... /*rest*/) {
    return kernel_request(
        function,
        {{blocks.x, blocks.y, blocks.z}, {threads.x, threads.y, threads.z}, static_cast<uint32_t>(shared), stream});
};
constexpr auto launch_from_module = [](hipFunction_t function, uint32_t x, uint32_t y, uint32_t z, uint32_t width,
                                       uint32_t height, uint32_t depth, size_t shared, hipStream_t stream,
                                       auto... /*rest*/) {
    return kernel_request(function, {{x, y, z}, {width, height, depth}, static_cast<uint32_t>(shared), stream});
};
// Its grid is given in threads.
constexpr auto launch_threads = [](auto... all) {
    Request request = launch_from_module(all...);
    for (size_t axis = 0; axis < request.shape.blocks.size(); ++axis) {
        const uint64_t size = std::max(request.shape.threads[axis], 1U);
        request.shape.blocks[axis] = (request.shape.blocks[axis] + size - 1) / size;
    }
    return request;
};
constexpr auto launch_by_settings = [](const LaunchSettings* settings, auto function, auto... /*rest*/) {
    return kernel_request(function, settings != nullptr ? *settings : LaunchSettings());
};
constexpr auto launch_graph = [](hipGraphExec_t, hipStream_t stream) {
    return Request{.stream = stream, .name = "[graph]"};
};

constexpr auto copy = [](const void* to, const void* from, size_t size, hipMemcpyKind direction, auto... stream) {
    return copy_request(to, from, size, direction, AnyStream{stream...});
};
template <hipMemcpyKind Direction>
constexpr auto copy_one_way = [](const void* to, const void* from, size_t size, auto... stream) {
    return copy_request(to, from, size, Direction, AnyStream{stream...});
};
constexpr auto copy_and_wait = [](const void* to, const void* from, size_t size, hipMemcpyKind direction,
                                  hipStream_t stream) {
    Request request = copy_request(to, from, size, direction, {});
    request.stream = stream;
    return request;
};
constexpr auto copy_rows = [](const void* to, size_t, const void* from, size_t, size_t width, size_t rows,
                              hipMemcpyKind direction, auto... stream) {
    return copy_request(to, from, width * rows, direction, AnyStream{stream...});
};
// An array's width is in elements, whose size is not known here.
constexpr auto copy_box = [](const hipMemcpy3DParms* given, auto... stream) {
    const hipMemcpy3DParms box = given != nullptr ? *given : hipMemcpy3DParms();
    Request request =
        copy_request(box.dstPtr.ptr, box.srcPtr.ptr, box.extent.width * box.extent.height * box.extent.depth, box.kind,
                     AnyStream{stream...});
    if (box.srcArray != nullptr || box.dstArray != nullptr) request.bytes = 0;
    return request;
};
constexpr auto copy_to_peer = [](void*, int, const void*, int, size_t size, auto... stream) {
    return copy_request(nullptr, nullptr, size, hipMemcpyDeviceToDevice, AnyStream{stream...});
};
template <bool IsToSymbol>
constexpr auto copy_symbol = [](const void* to, const void* from, size_t size, size_t, hipMemcpyKind direction,
                                auto... stream) {
    return copy_request(IsToSymbol ? nullptr : to, IsToSymbol ? from : nullptr, size, direction, AnyStream{stream...});
};
constexpr auto copy_batch = [](void** to, void** from, size_t* sizes, size_t count, void*, size_t*, size_t, size_t*,
                               hipStream_t stream) { return batch_request(to, from, sizes, count, stream); };

template <size_t Unit>
constexpr auto fill = [](const void* to, auto /*value*/, size_t count, auto... stream) {
    return fill_request(to, Unit * count, AnyStream{stream...});
};
constexpr auto fill_rows = [](const void* to, size_t, auto /*value*/, size_t width, size_t rows, auto... stream) {
    return fill_request(to, width * rows, AnyStream{stream...});
};
constexpr auto fill_box = [](hipPitchedPtr to, int, hipExtent extent, auto... stream) {
    return fill_request(to.ptr, extent.width * extent.height * extent.depth, AnyStream{stream...});
};

// Templates of the same names stand in the way of decltype, or the header is older than the function.
using Allocate = hipError_t(void**, size_t);
using AllocateWithFlags = hipError_t(void**, size_t, unsigned);
using Free = hipError_t(void*);
using LaunchTogether = hipError_t(const void*, dim3, dim3, void**, unsigned, hipStream_t);
using Launch = hipError_t(const void*, dim3, dim3, void**, size_t, hipStream_t);
using LaunchFromModuleTogether = hipError_t(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                            unsigned, hipStream_t, void**);
using LaunchBySettings = hipError_t(const LaunchSettings*, const void*, void**);
using LaunchFromModuleBySettings = hipError_t(const LaunchSettings*, hipFunction_t, void**, void**);
using CopySymbol = hipError_t(const void*, const void*, size_t, size_t, hipMemcpyKind);
using CopySymbolAsync = hipError_t(const void*, const void*, size_t, size_t, hipMemcpyKind, hipStream_t);
using CopyBatch = hipError_t(void**, void**, size_t*, size_t, void*, size_t*, size_t, size_t*, hipStream_t);

// Of hip_ext.h, which only HIP's own compiler can read.
using LaunchFromModule = hipError_t(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t,
                                    hipStream_t, void**, void**, hipEvent_t, hipEvent_t, uint32_t);

#define FULCRUM_CALL_AS(name, signature, effect) redirection(#name, Wrapping<#name, signature>::plain<Effect::effect>)
#define FULCRUM_CALL(name, effect) FULCRUM_CALL_AS(name, decltype(name), effect)
#define FULCRUM_FREE(name) redirection(#name, Wrapping<#name, Free>::freeing)
#define FULCRUM_POLL(name) redirection(#name, Wrapping<#name, hipError_t(void*)>::polling)
#define FULCRUM_WORK_AS(name, signature, describe) redirection(#name, Wrapping<#name, signature>::timed<describe>)
#define FULCRUM_WORK(name, describe) FULCRUM_WORK_AS(name, decltype(name), describe)
// With the form for a thread's own default stream.
#define FULCRUM_BOTH_AS(name, signature, describe) \
    FULCRUM_WORK_AS(name, signature, describe), FULCRUM_WORK_AS(name##_spt, signature, describe)
#define FULCRUM_BOTH(name, describe) FULCRUM_BOTH_AS(name, decltype(name), describe)

void wrap_hip(wire::Library library) {
    if (HIP(StreamIsCapturing) == nullptr || HIP(KernelNameRefByPtr) == nullptr)
        return host->warn("uses a HIP that is too old, so only its host code is profiled. Use ROCm 5 or later.");
    host->redirect(
        library,
        std::array{
            redirection("hipDeviceReset", reset_device),
            redirection("__hipUnregisterFatBinary", unregister_code),
            redirection("hipModuleUnload", Wrapping<"hipModuleUnload", Free>::unloading),
            redirection("hipLibraryUnload", Wrapping<"hipLibraryUnload", Free>::unloading),
            FULCRUM_CALL(hipDeviceSynchronize, waits),
            FULCRUM_CALL(hipStreamSynchronize, waits),
            FULCRUM_CALL_AS(hipStreamSynchronize_spt, decltype(hipStreamSynchronize), waits),
            FULCRUM_CALL(hipEventSynchronize, waits),
            FULCRUM_CALL(hipStreamDestroy, waits),
            FULCRUM_POLL(hipStreamQuery),
            FULCRUM_POLL(hipStreamQuery_spt),
            FULCRUM_POLL(hipEventQuery),
            FULCRUM_FREE(hipFree),
            FULCRUM_FREE(hipHostFree),
            FULCRUM_FREE(hipFreeHost),
            FULCRUM_FREE(hipHostUnregister),
            FULCRUM_FREE(hipFreeArray),
            FULCRUM_FREE(hipArrayDestroy),
            FULCRUM_CALL(hipStreamCreate, none),
            FULCRUM_CALL(hipStreamCreateWithFlags, none),
            FULCRUM_CALL(hipStreamWaitEvent, none),
            FULCRUM_CALL(hipModuleLoad, none),
            FULCRUM_CALL(hipModuleLoadData, none),
            FULCRUM_CALL_AS(hipMalloc, Allocate, none),
            FULCRUM_CALL_AS(hipHostMalloc, AllocateWithFlags, none),
            FULCRUM_CALL_AS(hipMallocManaged, AllocateWithFlags, none),

            FULCRUM_BOTH_AS(hipLaunchKernel, Launch, launch_kernel),
            FULCRUM_BOTH_AS(hipLaunchCooperativeKernel, LaunchTogether, launch_kernel),
            FULCRUM_BOTH(hipGraphLaunch, launch_graph),
            FULCRUM_WORK(hipExtLaunchKernel, launch_kernel),
            FULCRUM_WORK(hipModuleLaunchKernel, launch_from_module),
            FULCRUM_WORK_AS(hipModuleLaunchCooperativeKernel, LaunchFromModuleTogether, launch_from_module),
            FULCRUM_WORK_AS(hipExtModuleLaunchKernel, LaunchFromModule, launch_threads),
            FULCRUM_WORK_AS(
                _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
                LaunchFromModule, launch_threads),
            FULCRUM_WORK_AS(hipLaunchKernelExC, LaunchBySettings, launch_by_settings),
            FULCRUM_WORK_AS(hipDrvLaunchKernelEx, LaunchFromModuleBySettings, launch_by_settings),

            FULCRUM_BOTH(hipMemcpy, copy),
            FULCRUM_BOTH(hipMemcpyAsync, copy),
            FULCRUM_WORK(hipMemcpyWithStream, copy_and_wait),
            FULCRUM_BOTH(hipMemcpy2D, copy_rows),
            FULCRUM_BOTH(hipMemcpy2DAsync, copy_rows),
            FULCRUM_BOTH(hipMemcpy3D, copy_box),
            FULCRUM_BOTH(hipMemcpy3DAsync, copy_box),
            FULCRUM_BOTH_AS(hipMemcpyToSymbol, CopySymbol, copy_symbol<true>),
            FULCRUM_BOTH_AS(hipMemcpyToSymbolAsync, CopySymbolAsync, copy_symbol<true>),
            FULCRUM_BOTH_AS(hipMemcpyFromSymbol, CopySymbol, copy_symbol<false>),
            FULCRUM_BOTH_AS(hipMemcpyFromSymbolAsync, CopySymbolAsync, copy_symbol<false>),
            FULCRUM_WORK(hipMemcpyHtoD, copy_one_way<hipMemcpyHostToDevice>),
            FULCRUM_WORK(hipMemcpyHtoDAsync, copy_one_way<hipMemcpyHostToDevice>),
            FULCRUM_WORK(hipMemcpyDtoH, copy_one_way<hipMemcpyDeviceToHost>),
            FULCRUM_WORK(hipMemcpyDtoHAsync, copy_one_way<hipMemcpyDeviceToHost>),
            FULCRUM_WORK(hipMemcpyDtoD, copy_one_way<hipMemcpyDeviceToDevice>),
            FULCRUM_WORK(hipMemcpyDtoDAsync, copy_one_way<hipMemcpyDeviceToDevice>),
            FULCRUM_WORK(hipMemcpyPeer, copy_to_peer),
            FULCRUM_WORK(hipMemcpyPeerAsync, copy_to_peer),
            FULCRUM_WORK_AS(hipMemcpyBatchAsync, CopyBatch, copy_batch),

            FULCRUM_BOTH(hipMemset, fill<1>),
            FULCRUM_BOTH(hipMemsetAsync, fill<1>),
            FULCRUM_WORK(hipMemsetD8, fill<1>),
            FULCRUM_WORK(hipMemsetD8Async, fill<1>),
            FULCRUM_WORK(hipMemsetD16, fill<2>),
            FULCRUM_WORK(hipMemsetD16Async, fill<2>),
            FULCRUM_WORK(hipMemsetD32, fill<4>),
            FULCRUM_WORK(hipMemsetD32Async, fill<4>),
            FULCRUM_BOTH(hipMemset2D, fill_rows),
            FULCRUM_BOTH(hipMemset2DAsync, fill_rows),
            FULCRUM_BOTH(hipMemset3D, fill_box),
            FULCRUM_BOTH(hipMemset3DAsync, fill_box),
        });
}

}  // namespace

// Once for HIP and once for HSA, in either order.
FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    static constinit wire::Library hip_library = nullptr;
    static constinit wire::Library hsa_library = nullptr;
    host = own_host;
    const bool is_hsa = host->find(library, hsa_mark) == library;
    (is_hsa ? hsa_library : hip_library) = library;
    for (Symbol* one = Symbol::first; one != nullptr; one = one->next) {
        if (std::string_view(one->name).starts_with("hsa_") == is_hsa) one->address = host->find(library, one->name);
    }
    is_hsa ? wrap_hsa(library) : wrap_hip(library);
    if (hip_library != nullptr && hsa_library != nullptr) ask_for_signals(hip_library);
}

}  // namespace fulcrum::plugins::devices
