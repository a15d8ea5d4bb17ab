// OpenCL, by the profiling times of an event for each command. The program is not shown that profiling is on.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <optional>
#include <tuple>

#include "plugins/devices/pending.h"

#define CL(name) FULCRUM_ORIGINAL(cl##name)

namespace fulcrum::plugins::devices {
namespace {

constexpr auto opencl = wire::Backend::opencl;

struct Queue {
    uint32_t number = 0;
    uint16_t device = 0;
    bool hides_profiling = false;
    std::vector<cl_queue_properties> properties = {};  // As the program gave them.
};

constinit Mutex queues_mutex;
auto& queues = *new std::map<cl_command_queue, Queue>;
auto& known_devices = *new std::vector<cl_device_id>;
auto& clocks = *new std::map<uint16_t, DeviceClock>;

std::optional<Queue> find_queue(cl_command_queue handle, bool with_properties = false) {
    const std::lock_guard lock(queues_mutex);
    const auto found = queues.find(handle);
    if (found == queues.end()) return std::nullopt;
    return with_properties ? found->second
                           : Queue{found->second.number, found->second.device, found->second.hides_profiling};
}

template <class Get, class Object>
std::string text_about(Get get, Object object, cl_uint what) {
    std::array<char, wire::longest_text> text;
    return get(object, what, text.size(), text.data(), nullptr) == CL_SUCCESS ? text.data() : "?";
}

cl_command_queue keep_queue(cl_command_queue handle, cl_device_id device, Queue queue) {
    if (handle == nullptr) return handle;
    const std::lock_guard lock(queues_mutex);
    queue.number = next_queue();
    queue.device = std::ranges::find(known_devices, device) - known_devices.begin();
    if (queue.device == known_devices.size()) {
        known_devices.push_back(device);
        if (host->traces)
            emit(wire::DeviceNamed{queue.device, opencl},
                 bytes_of_text(text_about(CL(GetDeviceInfo), device, CL_DEVICE_NAME)));
    }
    queues[handle] = std::move(queue);
    return handle;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                              cl_int* error) {
    return keep_queue(CL(CreateCommandQueue)(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error), device,
                      {0, 0, (flags & CL_QUEUE_PROFILING_ENABLE) == 0});
}

cl_command_queue create_queue_with(cl_context context, cl_device_id device, const cl_queue_properties* given,
                                   cl_int* error) {
    Queue queue;
    std::vector<cl_queue_properties> own = {CL_QUEUE_PROPERTIES, 0};
    for (const cl_queue_properties* pair = given; pair != nullptr && pair[0] != 0; pair += 2) {
        queue.properties.insert(queue.properties.end(), pair, pair + 2);
        pair[0] == CL_QUEUE_PROPERTIES ? void(own[1] = pair[1]) : void(own.insert(own.end(), pair, pair + 2));
    }
    if (given != nullptr) queue.properties.push_back(0);
    queue.hides_profiling =
        (std::exchange(own[1], own[1] | CL_QUEUE_PROFILING_ENABLE) & CL_QUEUE_PROFILING_ENABLE) == 0;
    own.push_back(0);
    return keep_queue(CL(CreateCommandQueueWithProperties)(context, device, own.data(), error), device,
                      std::move(queue));
}

cl_int queue_info(cl_command_queue handle, cl_command_queue_info what, size_t room, void* value, size_t* size) {
    const std::optional<Queue> queue = find_queue(handle, true);
    if (queue && what == CL_QUEUE_PROPERTIES_ARRAY) {
        const size_t bytes = std::span(queue->properties).size_bytes();
        if (value != nullptr && room < bytes) return CL_INVALID_VALUE;
        if (value != nullptr) std::ranges::copy(queue->properties, static_cast<cl_queue_properties*>(value));
        if (size != nullptr) *size = bytes;
        return CL_SUCCESS;
    }
    const cl_int result = CL(GetCommandQueueInfo)(handle, what, room, value, size);
    if (result == CL_SUCCESS && queue && queue->hides_profiling && what == CL_QUEUE_PROPERTIES && value != nullptr)
        *static_cast<cl_command_queue_properties*>(value) &= ~CL_QUEUE_PROFILING_ENABLE;
    return result;
}

cl_int profiling_info(cl_event event, cl_profiling_info what, size_t room, void* value, size_t* size) {
    cl_command_queue handle = nullptr;
    CL(GetEventInfo)(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, nullptr);
    const std::optional<Queue> queue = find_queue(handle);
    return queue && queue->hides_profiling ? CL_PROFILING_INFO_NOT_AVAILABLE
                                           : CL(GetEventProfilingInfo)(event, what, room, value, size);
}

// A command is queued while its call lasts, which ties the device's clock to the host's.
bool finish_command(Launched<cl_event>& command) {
    cl_int status = CL_COMPLETE;
    CL(GetEventInfo)(command.events, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    if (status > CL_COMPLETE) return false;
    const auto time_of = [&](cl_profiling_info moment) {
        cl_ulong time = 0;
        CL(GetEventProfilingInfo)(command.events, moment, sizeof time, &time, nullptr);
        return time;
    };
    if (const cl_ulong queued = status == CL_COMPLETE ? time_of(CL_PROFILING_COMMAND_QUEUED) : 0) {
        DeviceClock& clock = clocks[command.work.device];
        clock.bound(queued, command.called, command.returned);
        command.work.began = clock.on_host(std::max(queued, time_of(CL_PROFILING_COMMAND_START)));
        command.work.ended = std::max(command.work.began, clock.on_host(time_of(CL_PROFILING_COMMAND_END)));
        report(command.work, command.name);
    }
    CL(ReleaseEvent)(command.events);
    return true;
}

using Commands = PendingWork<cl_event, finish_command>;

constexpr int absent = -1;

// Numbers are the places of a function's parameters, from 0. `Size` may be a region, in bytes or in an `Image`'s
// pixels.
template <DeviceKind Kind, int Blocks = absent, int Size = absent, int Image = absent>
struct Command {
    static constexpr DeviceKind kind = Kind;

    static bool blocks(const auto& arguments) {
        if constexpr (Blocks != absent) return std::get<Blocks>(arguments) != CL_FALSE;
        return false;
    }

    static uint64_t volume(size_t size) { return size; }
    static uint64_t volume(const size_t* region) { return region[0] * region[1] * region[2]; }

    static uint64_t bytes(const auto& arguments) {
        size_t pixel = 1;
        if constexpr (Image != absent)
            CL(GetImageInfo)(std::get<Image>(arguments), CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, nullptr);
        if constexpr (Size != absent) return pixel * volume(std::get<Size>(arguments));
        return 0;
    }
};

cl_int event_info(cl_event event, cl_event_info name, size_t size, void* value, size_t* size_given) {
    const bool polls = name == CL_EVENT_COMMAND_EXECUTION_STATUS && value != nullptr && !is_in_call();
    if (polls) begin_poll();
    const cl_int result = CL(GetEventInfo)(event, name, size, value, size_given);
    if (polls)
        end_poll("clGetEventInfo", event, result != CL_SUCCESS || *static_cast<cl_int*>(value) <= CL_COMPLETE,
                 Commands::collect);
    return result;
}

template <Text Name, class Signature>
struct Wrapping;

template <Text Name, class Result, class... Parameters>
struct Wrapping<Name, Result(Parameters...)> {
    static Result next(Parameters... arguments) { return call_library<Name, Result>(arguments...); }

    template <Effect Kind>
    static Result plain(Parameters... arguments) {
        const bool collects = Kind == Effect::waits && !is_in_call();
        begin_call(Name.letters, Kind, opencl);
        const Result result = next(arguments...);
        if (collects) Commands::collect();
        end_call();
        return result;
    }

    template <class Role>
    static Result enqueue(Parameters... given) {
        std::tuple<Parameters...> arguments = {given...};
        const std::optional<Queue> queue = is_in_call() ? std::nullopt : find_queue(std::get<0>(arguments));
        if (!queue) return next(given...);
        // Those that map memory return it, and take a place for their error last.
        cl_event*& wanted = std::get<sizeof...(Parameters) - (std::is_pointer_v<Result> ? 2 : 1)>(arguments);
        Launched<cl_event> command = {{0, 0, 0, next_launch(), queue->number, queue->device, opencl, Role::kind}};
        const bool is_shared = wanted != nullptr;
        if (!is_shared) wanted = &command.events;
        begin_call(Name.letters, Role::blocks(arguments) ? Effect::waits : Effect::none, opencl, command.work.launch);
        command.called = host_time();
        const Result result = std::apply(next, arguments);
        command.returned = host_time();
        const bool failed = (result == Result()) == std::is_pointer_v<Result>;
        const uint64_t bytes = command.work.bytes = failed ? 0 : Role::bytes(arguments);
        if (!failed) {
            if (is_shared) CL(RetainEvent)(command.events = *wanted);
            if constexpr (Role::kind == DeviceKind::kernel)
                command.name = text_about(CL(GetKernelInfo), std::get<1>(arguments), CL_KERNEL_FUNCTION_NAME);
            if constexpr (Role::kind == DeviceKind::other) command.name = Name.letters;
            if (Commands::add(std::move(command)) || Role::blocks(arguments)) Commands::collect();
        }
        end_call(bytes, failed);
        return result;
    }
};

#define FULCRUM_CALL(name, effect) redirection(#name, Wrapping<#name, decltype(name)>::plain<Effect::effect>)
#define FULCRUM_COMMAND(name, ...) redirection(#name, Wrapping<#name, decltype(name)>::enqueue<Command<__VA_ARGS__>>)

}  // namespace

FULCRUM_PLUGIN_EXPORT void fulcrum_start_plugin(const wire::PluginHost* own_host, wire::Library library) {
    using enum DeviceKind;
    start(own_host, library);
    host->redirect(library, std::array{
                                redirection("clCreateCommandQueue", create_queue),
                                redirection("clCreateCommandQueueWithProperties", create_queue_with),
                                redirection("clGetCommandQueueInfo", queue_info),
                                redirection("clGetEventProfilingInfo", profiling_info),
                                redirection("clGetEventInfo", event_info),
                                FULCRUM_CALL(clGetPlatformIDs, prepares),
                                FULCRUM_CALL(clGetDeviceIDs, prepares),
                                FULCRUM_CALL(clCreateContext, prepares),
                                FULCRUM_CALL(clCreateContextFromType, prepares),
                                FULCRUM_CALL(clFinish, waits),
                                FULCRUM_CALL(clWaitForEvents, waits),
                                FULCRUM_CALL(clReleaseCommandQueue, waits),
                                FULCRUM_CALL(clFlush, none),
                                FULCRUM_CALL(clBuildProgram, none),
                                FULCRUM_CALL(clCompileProgram, none),
                                FULCRUM_CALL(clLinkProgram, none),
                                FULCRUM_CALL(clCreateBuffer, none),
                                FULCRUM_CALL(clCreateImage, none),
                                FULCRUM_COMMAND(clEnqueueNDRangeKernel, kernel),
                                FULCRUM_COMMAND(clEnqueueTask, kernel),
                                FULCRUM_COMMAND(clEnqueueWriteBuffer, to_device, 2, 4),
                                FULCRUM_COMMAND(clEnqueueReadBuffer, to_host, 2, 4),
                                FULCRUM_COMMAND(clEnqueueCopyBuffer, on_device, absent, 5),
                                FULCRUM_COMMAND(clEnqueueWriteBufferRect, to_device, 2, 5),
                                FULCRUM_COMMAND(clEnqueueReadBufferRect, to_host, 2, 5),
                                FULCRUM_COMMAND(clEnqueueCopyBufferRect, on_device, absent, 5),
                                FULCRUM_COMMAND(clEnqueueWriteImage, to_device, 2, 4, 1),
                                FULCRUM_COMMAND(clEnqueueReadImage, to_host, 2, 4, 1),
                                FULCRUM_COMMAND(clEnqueueCopyImage, on_device, absent, 5, 1),
                                FULCRUM_COMMAND(clEnqueueCopyImageToBuffer, on_device, absent, 4, 1),
                                FULCRUM_COMMAND(clEnqueueCopyBufferToImage, on_device, absent, 5, 2),
                                FULCRUM_COMMAND(clEnqueueSVMMemcpy, some_copy, 1, 4),
                                FULCRUM_COMMAND(clEnqueueFillBuffer, fill, absent, 5),
                                FULCRUM_COMMAND(clEnqueueFillImage, fill, absent, 4, 1),
                                FULCRUM_COMMAND(clEnqueueSVMMemFill, fill, absent, 4),
                                FULCRUM_COMMAND(clEnqueueMapBuffer, other, 2, 5),
                                FULCRUM_COMMAND(clEnqueueMapImage, other, 2, 5, 1),
                                FULCRUM_COMMAND(clEnqueueUnmapMemObject, other),
                                FULCRUM_COMMAND(clEnqueueSVMMap, other, 1, 4),
                                FULCRUM_COMMAND(clEnqueueSVMUnmap, other),
                                FULCRUM_COMMAND(clEnqueueMigrateMemObjects, other),
                                FULCRUM_COMMAND(clEnqueueNativeKernel, other),
                            });
}

}  // namespace fulcrum::plugins::devices
