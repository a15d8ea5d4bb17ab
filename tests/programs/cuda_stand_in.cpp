// Stands in for CUDA's driver, CUPTI and NVML, with the newest structures of CUPTI's own header. `run_rounds` plays a
// program whose kernels take 2 ms. With REFUSAL set, subscribing fails with that error. With COPY_TO set, it plays
// one copy to pageable, pinned, freed or unknown memory. With END set, it ends by _exit, "now" or in a "handler". With
// OWN_PROFILER set, the program subscribes too, "before" CUDA starts or "midway". cuda_loops.cpp makes its own calls.
#if __has_include(<cupti.h>)
#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "work.h"

#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
using Copy = CUpti_ActivityMemcpy6;
#else
using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
#endif

// Every record takes the same room here.
union Record {
    Kernel kernel;
    Copy copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityDevice5 device;
};

struct Buffer {
    uint8_t* memory = nullptr;
    size_t size = 0;
    size_t most_records = 0;
    size_t count = 0;

    std::span<Record> records() const { return {reinterpret_cast<Record*>(memory), count}; }
};

static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static auto& buffers = *new std::vector<Buffer>;
static uint32_t correlation;
static std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> disabled;
static std::vector<uint64_t> kernel_ends;

// By their ids.
constexpr std::array names = {"",
                              "cuSomething",
                              "cudaDeviceSynchronize",
                              "cudaEventSynchronize",
                              "cudaFreeHost",
                              "cudaGetLastError",
                              "cudaLaunchKernel",
                              "cudaMallocHost",
                              "cudaMemcpy",
                              "cudaMemcpyAsync",
                              "cudaMemsetAsync",
                              "cudaStreamQuery"};

static uint64_t now() {
    timespec time = {};
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1'000'000'000ULL + time.tv_nsec;
}

// Nearly every call of the runtime makes one of the driver.
template <class Body>
void call(const char* name, Body body, const void* arguments = nullptr, int result = 0) {
    CUpti_CallbackData data = {};
    data.functionReturnValue = &result;
    data.functionParams = arguments;
    data.correlationId = ++correlation;
    const auto tell = [&](CUpti_ApiCallbackSite site, CUpti_CallbackDomain domain) {
        data.callbackSite = site;
        data.functionName = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? name : "cuSomething";
        const auto id =
            static_cast<CUpti_CallbackId>(std::ranges::find(names, std::string(data.functionName)) - names.begin());
        if (domain == CUPTI_CB_DOMAIN_DRIVER_API && std::string(name) == "cudaGetLastError") return;
        if (callback != nullptr && !disabled.contains({domain, id})) callback(nullptr, domain, id, &data);
    };
    tell(CUPTI_API_ENTER, CUPTI_CB_DOMAIN_RUNTIME_API), tell(CUPTI_API_ENTER, CUPTI_CB_DOMAIN_DRIVER_API);
    body();
    tell(CUPTI_API_EXIT, CUPTI_CB_DOMAIN_DRIVER_API), tell(CUPTI_API_EXIT, CUPTI_CB_DOMAIN_RUNTIME_API);
}

static Record& new_record() {
    static Record unwanted;
    if (request_buffer == nullptr) return unwanted;
    if (buffers.empty() || buffers.back().count == buffers.back().most_records) {
        if (!kernel_ends.empty()) cuptiActivityFlushAll(0);
        Buffer& fresh = buffers.emplace_back();
        request_buffer(&fresh.memory, &fresh.size, &fresh.most_records);
        if (fresh.most_records == 0) fresh.most_records = fresh.size / sizeof(Record);
    }
    ++buffers.back().count;
    return buffers.back().records().back() = {};
}

// As an H100.
static void add_device() {
    CUpti_ActivityDevice5& device = new_record().device;
    device.kind = CUPTI_ACTIVITY_KIND_DEVICE;
    device.isCudaVisible = 1;
    device.computeCapabilityMajor = 9;
    device.numMultiprocessors = 132;
    device.numThreadsPerWarp = 32;
    device.maxWarpsPerMultiprocessor = 64;
    device.maxThreadsPerBlock = 1024;
    device.maxRegistersPerBlock = device.maxRegistersPerMultiprocessor = 65536;
    device.maxSharedMemoryPerBlock = 48 << 10;
    device.maxSharedMemoryPerMultiprocessor = 228 << 10;
}

template <class Part>
Part& add_record(Part Record::*part, CUpti_ActivityKind kind, uint64_t length) {
    Part& record = new_record().*part;
    record.kind = kind;
    record.start = now() + 5000;
    record.end = record.start + length;
    record.correlationId = correlation;
    record.streamId = 7;
    return record;
}

static Kernel& add_kernel() {
    Kernel& kernel = add_record(&Record::kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, 2'000'000);
    kernel.name = "_Z5relaxPfi";
    kernel.gridX = kernel.gridY = kernel.gridZ = kernel.blockY = kernel.blockZ = 4;
    kernel.blockX = 16;
    kernel.registersPerThread = 64;
    kernel.staticSharedMemory = 1 << 10;
    kernel.dynamicSharedMemory = 69 << 10;
    return kernel;
}

static bool is_unfinished(const Record& record) {
    return record.kernel.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && record.kernel.end > now();
}

static void spin_until_all_have_ended_but(size_t count) {
    while (kernel_ends.size() > count && now() < kernel_ends[kernel_ends.size() - 1 - count]) {
    }
}

static int calls_seen;

static void start_own_profiler_if(const std::string& when) {
    const char* wanted = std::getenv("OWN_PROFILER");
    CUpti_SubscriberHandle handle = nullptr;
    const CUpti_CallbackFunc count = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) { ++calls_seen; };
    if (wanted != nullptr && wanted == when) cuptiSubscribe(&handle, count, nullptr);
}

static void end_suddenly(const std::string& when) {
    if (when == "now") _exit(0);
    static_cast<void>(std::signal(SIGUSR1, [](int) { _exit(0); }));
    static_cast<void>(std::raise(SIGUSR1));
}

static void copy_to(const std::string& memory) {
    std::vector<char> cells(100);
    void* block = cells.data();
    const auto nothing = [] {};
    const cudaMallocHost_v3020_params allocation = {&block, cells.size()};
    const cudaFreeHost_v3020_params release = {block};
    const cudaMemcpyAsync_v3020_params copy = {&cells[99], nullptr, 1, cudaMemcpyDeviceToHost, nullptr};
    const cudaMemcpy_v3020_params within = {block, block, 1, cudaMemcpyDeviceToDevice};
    const cudaMemcpyAsync_v3020_params either = {block, block, 1, cudaMemcpyDefault, nullptr};
    const auto wait = [] { usleep(1000); };
    if (memory == "unknown") return call("cudaMemcpyAsync", wait, &either);
    if (memory != "pageable") call("cudaMallocHost", nothing, &allocation);
    if (memory == "freed") call("cudaFreeHost", nothing, &release);
    call("cudaMemcpyAsync", nothing, &copy);
    call("cudaMemcpy", nothing, &within);
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void start_cuda() {
    if (const char* tool = std::getenv("CUDA_INJECTION64_PATH"))
        reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
}

void launch_kernel(double milliseconds) {
    call("cudaLaunchKernel", [&] {
        constexpr size_t capacity = 1024;
        spin_until_all_have_ended_but(capacity - 1);
        Kernel& kernel = add_kernel();
        kernel.start = std::max(now(), kernel_ends.empty() ? 0 : kernel_ends.back());
        kernel_ends.push_back(kernel.end = kernel.start + static_cast<uint64_t>(milliseconds * 1e6));
    });
}

void await_all_kernels_but(size_t count) {
    call("cudaEventSynchronize", [&] { spin_until_all_have_ended_but(count); });
}

// It also asks about a stream that has no work.
bool is_device_idle() {
    const cudaStreamQuery_v3020_params other = {cudaStreamPerThread};
    const auto nothing = [] {};
    call("cudaStreamQuery", nothing, &other);
    const bool is_idle = kernel_ends.back() <= now();
    call("cudaStreamQuery", nothing, nullptr, is_idle ? cudaSuccess : cudaErrorNotReady);
    return is_idle;
}

void run_rounds(int rounds) {
    start_own_profiler_if("before");
    start_cuda();
    if (const char* memory = std::getenv("COPY_TO")) return copy_to(memory);
    add_device();
    const cudaMemcpy_v3020_params to_host = {&rounds, nullptr, 0, cudaMemcpyDeviceToHost};
    for (int round = 0; round < rounds; ++round) {
        if (round == rounds / 2) start_own_profiler_if("midway");
        call("cudaLaunchKernel", add_kernel);
        call("cudaGetLastError", [] {});
        call("cudaDeviceSynchronize", [] { usleep(2010); });
        call("cudaMemsetAsync", [] { add_record(&Record::fill, CUPTI_ACTIVITY_KIND_MEMSET, 1000).bytes = 64; });
        call(
            "cudaMemcpy",
            [] {
                Copy& copy = add_record(&Record::copy, CUPTI_ACTIVITY_KIND_MEMCPY, 100'000);
                copy.bytes = 1'000'000;
                copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
                usleep(110);
            },
            &to_host);
    }
    if (std::getenv("OWN_PROFILER") != nullptr) std::printf("%d calls seen\n", calls_seen);
    if (const char* when = std::getenv("END")) end_suddenly(when);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc function, void* /*own*/) {
    if (const char* refusal = std::getenv("REFUSAL"))
        return static_cast<CUptiResult>(std::strtol(refusal, nullptr, 10));
    if (callback != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    disabled.clear();
    return callback = function, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    return request_buffer = request, complete_buffer = complete, CUPTI_SUCCESS;
}

// The last comes first, since CUPTI promises no order.
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (std::getenv("END") != nullptr && flags != 0) static_cast<void>(write(STDOUT_FILENO, "forced\n", 7));
    std::erase_if(buffers, [&](const Buffer& buffer) {
        if (flags == 0 && std::ranges::any_of(buffer.records(), is_unfinished)) return false;
        std::ranges::reverse(buffer.records());
        complete_buffer(nullptr, 0, buffer.memory, buffer.size, buffer.records().size_bytes());
        return true;
    });
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t filled, CUpti_Activity** record) {
    uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof(Record);
    *record = reinterpret_cast<CUpti_Activity*>(next);
    return next < buffer + filled ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) { return *time = now(), CUPTI_SUCCESS; }
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc /*function*/) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute /*name*/, size_t* /*size*/, void* /*value*/) {
    return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnableContext(CUcontext /*context*/, CUpti_ActivityKind /*kind*/) { return CUPTI_SUCCESS; }
CUptiResult cuptiFinalize() { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* count) {
    return *count = 0, CUPTI_SUCCESS;
}
CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** name) {
    return *name = "CUPTI_ERROR_NOT_COMPATIBLE", CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) { return callback = nullptr, CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind /*kind*/) { return request_buffer = nullptr, CUPTI_SUCCESS; }
CUptiResult cuptiGetLastError() { return CUPTI_SUCCESS; }
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, uint32_t id, const char** name) {
    return id < names.size() ? (*name = names[id], CUPTI_SUCCESS) : CUPTI_ERROR_INVALID_PARAMETER;
}
CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    if (on == 0) disabled.emplace(domain, id);
    return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableDomain(uint32_t /*on*/, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain /*domain*/) {
    return CUPTI_SUCCESS;
}

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 1, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned /*index*/, void** device) { return *device = &correlation, 0; }
int nvmlDeviceGetName(void* /*device*/, char* name, unsigned size) { return std::snprintf(name, size, "stand-in"), 0; }
int nvmlDeviceGetPowerUsage(void* /*device*/, unsigned* milliwatts) { return *milliwatts = 250'000, 0; }
}
// NOLINTEND(readability-identifier-naming)
#endif
