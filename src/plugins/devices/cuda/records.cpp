#include "plugins/devices/cuda/records.h"

#include <cuda_occupancy.h>

#include <cstdlib>
#include <map>
#include <mutex>

namespace fulcrum::plugins::devices {
namespace {

constinit Mutex limits_mutex;
auto& limits_by_device = *new std::map<uint32_t, cudaOccDeviceProp>;
// CUPTI could be given the host's clock, but not be told to go back to its own for the program's profiler.
constinit Mutex clock_mutex;
constinit DeviceClock cupti_clock;
constinit thread_local DeviceClock clock_of_buffer;
constinit thread_local bool is_programs_thread = false;
// Of recent records.
constinit std::atomic<Nanos> mean_duration = 2 * millisecond;

constexpr std::array kinds_of_work = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                      CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

// The fields that are read have kept their places in every version of these since CUDA 11.
using Kernel = CUpti_ActivityKernel6;
using Copy = CUpti_ActivityMemcpy4;
using PeerCopy = CUpti_ActivityMemcpyPtoP3;
using Fill = CUpti_ActivityMemset3;
using Device = CUpti_ActivityDevice4;

void take_device(const Device& device) {
    if (device.isCudaVisible == 0) return;
    const std::lock_guard lock(limits_mutex);
    cudaOccDeviceProp& limits = limits_by_device[device.id];
    limits.computeMajor = static_cast<int>(device.computeCapabilityMajor);
    limits.computeMinor = static_cast<int>(device.computeCapabilityMinor);
    limits.warpSize = static_cast<int>(device.numThreadsPerWarp);
    limits.numSms = static_cast<int>(device.numMultiprocessors);
    limits.maxThreadsPerBlock = static_cast<int>(device.maxThreadsPerBlock);
    limits.maxThreadsPerMultiprocessor = static_cast<int>(device.maxWarpsPerMultiprocessor) * limits.warpSize;
    limits.regsPerBlock = static_cast<int>(device.maxRegistersPerBlock);
    limits.regsPerMultiprocessor = static_cast<int>(device.maxRegistersPerMultiprocessor);
    limits.sharedMemPerBlock = device.maxSharedMemoryPerBlock;
    limits.sharedMemPerMultiprocessor = device.maxSharedMemoryPerMultiprocessor;
    // The record lacks these two, which follow from the generation.
    limits.reservedSharedMemPerBlock = limits.computeMajor >= 8 ? 1024 : 0;
    limits.sharedMemPerBlockOptin = limits.sharedMemPerMultiprocessor - limits.reservedSharedMemPerBlock;
}

// 0 for a device that is newer than the toolkit's calculator.
uint16_t occupancy_of(const Kernel& kernel) {
    const std::lock_guard lock(limits_mutex);
    const auto found = limits_by_device.find(kernel.deviceId);
    if (found == limits_by_device.end()) return 0;
    const cudaOccDeviceProp& limits = found->second;
    cudaOccFuncAttributes needs;
    needs.maxThreadsPerBlock = limits.maxThreadsPerBlock;
    needs.numRegs = kernel.registersPerThread;
    needs.sharedSizeBytes = kernel.staticSharedMemory;
    needs.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    needs.maxDynamicSharedSizeBytes = kernel.dynamicSharedMemory;
    cudaOccDeviceState state;
    if (kernel.isSharedMemoryCarveoutRequested != 0) state.carveoutConfig = kernel.sharedMemoryCarveoutRequested;
    const int threads = kernel.blockX * kernel.blockY * kernel.blockZ;
    cudaOccResult result = {};
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &limits, &needs, &state, threads,
                                                kernel.dynamicSharedMemory) != CUDA_OCC_SUCCESS)
        return 0;
    return occupancy(result.activeBlocksPerMultiprocessor, threads, limits.warpSize,
                     limits.maxThreadsPerMultiprocessor);
}

wire::KernelShape shape_of(const Kernel& kernel) {
    const auto sizes = [](auto... each) { return std::array{static_cast<uint32_t>(each)...}; };
    return {sizes(kernel.gridX, kernel.gridY, kernel.gridZ), sizes(kernel.blockX, kernel.blockY, kernel.blockZ),
            static_cast<uint32_t>(kernel.staticSharedMemory + kernel.dynamicSharedMemory), kernel.registersPerThread,
            occupancy_of(kernel)};
}

DeviceKind kind_of(uint8_t copy) {
    switch (copy) {
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return DeviceKind::to_device;
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return DeviceKind::to_host;
        case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN:
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return DeviceKind::some_copy;
        default: return DeviceKind::on_device;
    }
}

// One that had not finished at exit has no times.
template <class Record>
void report_record(const Record& record, DeviceKind kind, uint64_t bytes, const char* name = nullptr,
                   const wire::KernelShape& shape = {}) {
    if (record.start == 0 || record.end < record.start) return;
    report({clock_of_buffer.on_host(record.start), clock_of_buffer.on_host(record.end), bytes, record.correlationId,
            record.streamId, static_cast<uint16_t>(record.deviceId), cuda, kind, shape},
           name != nullptr ? name : "");
    const Nanos mean = mean_duration.load(std::memory_order_relaxed);
    mean_duration.store((15 * mean + (record.end - record.start)) / 16, std::memory_order_relaxed);
}

void take_record(const CUpti_Activity& record) {
    if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const auto& kernel = reinterpret_cast<const Kernel&>(record);
        report_record(kernel, DeviceKind::kernel, 0, kernel.name,
                      host->traces ? shape_of(kernel) : wire::KernelShape());
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const auto& copy = reinterpret_cast<const Copy&>(record);
        report_record(copy, kind_of(copy.copyKind), copy.bytes);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        const auto& copy = reinterpret_cast<const PeerCopy&>(record);
        report_record(copy, DeviceKind::on_device, copy.bytes);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        const auto& fill = reinterpret_cast<const Fill&>(record);
        report_record(fill, DeviceKind::fill, fill.bytes);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_DEVICE) {
        take_device(reinterpret_cast<const Device&>(record));
    }
}

template <class Record>
uint64_t start_of(const CUpti_Activity* record) {
    return reinterpret_cast<const Record*>(record)->start;
}

// Records come in any order. A queue's work must be told in its own, and a kernel's shape needs its device's record.
uint64_t place_in_order(const CUpti_Activity* record) {
    switch (record->kind) {
        case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return start_of<Kernel>(record);
        case CUPTI_ACTIVITY_KIND_MEMCPY: return start_of<Copy>(record);
        case CUPTI_ACTIVITY_KIND_MEMCPY2: return start_of<PeerCopy>(record);
        case CUPTI_ACTIVITY_KIND_MEMSET: return start_of<Fill>(record);
        default: return 0;
    }
}

// CUPTI keeps a whole buffer back for one unfinished record, and an experiment must hear of finished work soon. But
// each buffer costs a launch about 17 us. So one holds a short stretch of the device's time.
void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
    constexpr Nanos stretch = 2 * millisecond;
    constexpr size_t largest_record = 1024;
    const Nanos mean = mean_duration.load(std::memory_order_relaxed);
    *most_records = host->traces ? 0 : std::clamp<size_t>(stretch / (mean + 1), 1, 256);
    const size_t buffer_size = host->traces ? 1 << 20 : (*most_records + 3) * largest_record;
    *buffer = static_cast<uint8_t*>(std::calloc(1, buffer_size));
    *size = *buffer != nullptr ? buffer_size : 0;
}

DeviceClock read_clock() {
    const std::lock_guard lock(clock_mutex);
    uint64_t time = 0;
    const Nanos before = host_time();
    CUPTI(GetTimestamp)(&time);
    cupti_clock.bound(time, before, host_time());
    return cupti_clock;
}

// With a buffer for each thread, the records of one queue would come out of order. Before CUDA 12.3 this fails.
void share_buffers() {
    uint8_t value = 0;
    constexpr int per_thread_buffer = 9;
    size_t size = sizeof value;
    CUPTI(ActivitySetAttribute)(static_cast<CUpti_ActivityAttribute>(per_thread_buffer), &size, &value);
}

void take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/, size_t filled) {
    if (!is_programs_thread) host->set_exempt(true);
    clock_of_buffer = read_clock();
    std::vector<const CUpti_Activity*> records;
    for (CUpti_Activity* record = nullptr;
         filled != 0 && CUPTI(ActivityGetNextRecord)(buffer, filled, &record) == CUPTI_SUCCESS;)
        records.push_back(record);
    std::ranges::sort(records, {}, place_in_order);
    for (const CUpti_Activity* record : records) take_record(*record);
    std::free(buffer);
    size_t dropped = 0;
    if (CUPTI(ActivityGetNumDroppedRecords)(context, stream, &dropped) == CUPTI_SUCCESS && dropped != 0)
        host->warn("made CUPTI drop records for lack of memory, so counts of kernels and copies are low.");
}

// CUPTI hands over only full buffers by itself, and a process that is killed loses the rest.
bool is_time_to_flush() {
    static std::atomic<Nanos> last = 0;
    const Nanos time = host_time();
    if (time - last <= 250 * millisecond) return false;
    last = time;
    return true;
}

}  // namespace

CUptiResult ask_for_records() {
    if (!host->traces) share_buffers();
    CUptiResult result = CUPTI(ActivityRegisterCallbacks)(give_buffer, take_buffer);
    // Without these, only the occupancy is missing.
    if (result == CUPTI_SUCCESS && host->traces) CUPTI(ActivityEnable)(CUPTI_ACTIVITY_KIND_DEVICE);
    for (const auto kind : kinds_of_work) {
        if (result == CUPTI_SUCCESS) result = CUPTI(ActivityEnable)(kind);
    }
    return result;
}

void stop_records() {
    for (const auto kind : kinds_of_work) CUPTI(ActivityDisable)(kind);
    CUPTI(ActivityDisable)(CUPTI_ACTIVITY_KIND_DEVICE);
    collect_all();
}

void note_calling_thread() { is_programs_thread = true; }

void collect_after_wait() {
    if (!host->traces || is_time_to_flush()) CUPTI(ActivityFlushAll)(0);
}

void collect_all() {
    note_calling_thread();
    CUPTI(ActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace fulcrum::plugins::devices
