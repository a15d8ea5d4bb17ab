// Stands in for HSA's library, with one GPU that does one thing at a time. A kernel takes 2 ms or KERNEL_MS, or 0.5 ms
// if its name begins with "brief". A copy takes 0.1 ms. It aborts for what the real one leaves undefined.
#define LITTLEENDIAN_CPU  // HSA's headers know the order of bytes only of x86.
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>
#include <string_view>

#include "work.h"

namespace {

struct Queue {
    amd_queue_t shared = {};
    amd_signal_t doorbell = {};
    std::array<hsa_kernel_dispatch_packet_t, 8> ring = {};
    uint64_t written = 0;
    uint64_t read = 0;
    bool is_timed = false;
};

struct Work {
    hsa_signal_t signal;
    double start;
    double end;
    bool is_timed;
};

constexpr hsa_agent_t cpu = {1};
constexpr hsa_agent_t gpu = {2};
constexpr uint64_t tick_rate = 100'000'000;

auto& signals = *new std::set<uint64_t>;
auto& under_way = *new std::deque<Work>;
std::array<char, 4096> device_memory;
double busy_until = 0;
bool times_copies = false;

// Neither the rate nor the start is that of the host's clock.
uint64_t ticks_at(double seconds) { return static_cast<uint64_t>((seconds + 1000) * tick_rate); }

amd_signal_t& signal_of(hsa_signal_t signal) {
    if (!signals.contains(signal.handle)) std::abort();
    return *reinterpret_cast<amd_signal_t*>(signal.handle);
}

Queue& queue_of(const hsa_queue_t* queue) { return *reinterpret_cast<Queue*>(const_cast<hsa_queue_t*>(queue)); }

void catch_up() {
    for (; !under_way.empty() && under_way.front().end <= seconds_on(CLOCK_MONOTONIC); under_way.pop_front()) {
        const Work& work = under_way.front();
        amd_signal_t& signal = signal_of(work.signal);
        if (work.is_timed) signal.start_ts = ticks_at(work.start), signal.end_ts = ticks_at(work.end);
        signal.value = signal.value - 1;
    }
}

void submit(double seconds, hsa_signal_t signal, bool is_timed) {
    const double start = std::max(busy_until, seconds_on(CLOCK_MONOTONIC));
    busy_until = start + seconds;
    if (signal.handle != 0) under_way.push_back({signal, start, busy_until, is_timed});
}

// A kernel's object is its name.
void ring(Queue& queue, uint64_t last) {
    static const char* given = std::getenv("KERNEL_MS");
    const double kernel_seconds = given != nullptr ? std::strtod(given, nullptr) / 1000 : 0.002;
    for (; queue.read <= last; ++queue.read) {
        hsa_kernel_dispatch_packet_t& packet = queue.ring[queue.read % queue.ring.size()];
        const auto type = static_cast<uint8_t>(packet.header);
        if (type == HSA_PACKET_TYPE_INVALID) return;
        const auto* name = reinterpret_cast<const char*>(packet.kernel_object);
        const double seconds = type != HSA_PACKET_TYPE_KERNEL_DISPATCH       ? 0
                               : std::string_view(name).starts_with("brief") ? 0.0005
                                                                             : kernel_seconds;
        submit(seconds, packet.completion_signal, queue.is_timed);
        packet.header = HSA_PACKET_TYPE_INVALID;
    }
}

void store(hsa_signal_t signal, hsa_signal_value_t value) {
    catch_up();
    amd_signal_t& shared = signal_of(signal);
    shared.queue_ptr != nullptr ? ring(queue_of(&shared.queue_ptr->hsa_queue), value) : void(shared.value = value);
}

hsa_signal_value_t load(hsa_signal_t signal) { return catch_up(), signal_of(signal).value; }

template <class Value>
hsa_status_t give(void* place, Value value) {
    return *static_cast<Value*>(place) = value, HSA_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-unused-parameters)
extern "C" {
// For the work of HIP's stand-in that is not a packet.
double occupy_device(double seconds) { return submit(seconds, {}, false), busy_until; }

hsa_status_t hsa_shut_down() { return signals.clear(), under_way.clear(), HSA_STATUS_SUCCESS; }

hsa_status_t hsa_system_get_info(hsa_system_info_t what, void* value) {
    return give(value, what == HSA_SYSTEM_INFO_TIMESTAMP ? ticks_at(seconds_on(CLOCK_MONOTONIC)) : tick_rate);
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void*), void* argument) {
    const hsa_status_t result = visit(cpu, argument);
    return result != HSA_STATUS_SUCCESS ? result : visit(gpu, argument);
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t what, void* value) {
    if (what == HSA_AGENT_INFO_NAME) return give(value, std::array<char, 64>{"gfx90a"});
    return give(value, agent.handle == gpu.handle ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
}

// A symbol is its name too, which is given without a closing null.
hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t what,
                                            void* value) {
    const std::string_view name = reinterpret_cast<const char*>(symbol.handle);
    if (what == HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH) return give(value, static_cast<uint32_t>(name.size()));
    if (what == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) return give(value, symbol.handle);
    return name.copy(static_cast<char*>(value), name.size()), HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t, const hsa_agent_t*, hsa_signal_t* signal) {
    auto* shared = new amd_signal_t{AMD_SIGNAL_KIND_USER, {value}};
    signals.insert(signal->handle = reinterpret_cast<uint64_t>(shared));
    return HSA_STATUS_SUCCESS;
}
hsa_status_t hsa_signal_destroy(hsa_signal_t signal) { return signals.erase(signal.handle), HSA_STATUS_SUCCESS; }
hsa_signal_value_t hsa_signal_load_scacquire(hsa_signal_t signal) { return load(signal); }
void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) { store(signal, value); }
void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) { store(signal, value); }
void hsa_signal_silent_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) { store(signal, value); }
void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value) { store(signal, load(signal) + value); }

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t, hsa_signal_value_t value,
                                             uint64_t, hsa_wait_state_t) {
    while (load(signal) != value) {
    }
    return value;
}

// The newest HIP has another function for this.
hsa_queue_t* make_queue(bool is_timed) {
    static uint64_t last_id = 0;
    auto* own = new Queue{.is_timed = is_timed};
    for (hsa_kernel_dispatch_packet_t& packet : own->ring) packet.header = HSA_PACKET_TYPE_INVALID;
    // With PROXY, it is as a profiler's queue in software.
    own->doorbell.kind = std::getenv("PROXY") != nullptr ? AMD_SIGNAL_KIND_USER : AMD_SIGNAL_KIND_DOORBELL;
    own->doorbell.queue_ptr = &own->shared;
    hsa_queue_t& queue = own->shared.hsa_queue;
    queue.features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH;
    queue.base_address = own->ring.data();
    queue.size = own->ring.size();
    queue.id = ++last_id;
    signals.insert(queue.doorbell_signal.handle = reinterpret_cast<uint64_t>(&own->doorbell));
    return &queue;
}
hsa_status_t hsa_queue_create(hsa_agent_t, uint32_t, hsa_queue_type32_t, void (*)(hsa_status_t, hsa_queue_t*, void*),
                              void*, uint32_t, uint32_t, hsa_queue_t** queue) {
    return give(queue, make_queue(false));
}
hsa_status_t hsa_amd_queue_get_info(hsa_queue_t*, int what, void* value) {
    return what == 0 ? give(value, gpu) : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}
uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t* queue) { return queue_of(queue).read; }
uint64_t hsa_queue_load_write_index_scacquire(const hsa_queue_t* queue) { return queue_of(queue).written; }
uint64_t hsa_queue_add_write_index_relaxed(const hsa_queue_t* queue, uint64_t count) {
    return (queue_of(queue).written += count) - count;
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t, size_t, uint32_t, void** block) {
    return give<void*>(block, device_memory.data());
}
hsa_status_t hsa_amd_pointer_info(const void* address, hsa_amd_pointer_info_t* block, void* (*)(size_t), uint32_t*,
                                  hsa_agent_t**) {
    if (block->size == 0) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    block->type = HSA_EXT_POINTER_TYPE_HSA;
    block->agentOwner = address == device_memory.data() ? gpu : cpu;
    return HSA_STATUS_SUCCESS;
}
hsa_status_t hsa_amd_memory_async_copy(void* to, hsa_agent_t, const void*, hsa_agent_t, size_t size, uint32_t,
                                       const hsa_signal_t*, hsa_signal_t signal) {
    if (to == nullptr) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    if (size != 0) submit(0.0001, signal, times_copies);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_set_profiler_enabled(hsa_queue_t* queue, int is_on) {
    return give(&queue_of(queue).is_timed, is_on != 0 && std::getenv("NO_TIMES") == nullptr);
}
hsa_status_t hsa_amd_profiling_async_copy_enable(bool is_on) { return give(&times_copies, is_on); }
hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t* time) {
    if (agent.handle != gpu.handle) return HSA_STATUS_ERROR_INVALID_AGENT;
    return *time = {signal_of(signal).start_ts, signal_of(signal).end_ts}, HSA_STATUS_SUCCESS;
}
hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* time) {
    return *time = {signal_of(signal).start_ts, signal_of(signal).end_ts}, HSA_STATUS_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming, misc-unused-parameters)
