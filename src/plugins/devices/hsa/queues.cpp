#include "plugins/devices/hsa/queues.h"

#include <hsa/amd_hsa_signal.h>
#include <link.h>

#include "plugins/devices/pending.h"

namespace fulcrum::plugins::devices {
namespace {

struct KnownQueue {
    uint64_t id = 0;  // Tells it from a later one at the same address.
    hsa_agent_t agent = {};
    bool is_timed = false;
    uint32_t number = 0;  // 0 unless it is the program's own.
    uint16_t device = 0;
    uint64_t next_packet = 0;
};

constinit Mutex hsa_queues_mutex;
auto& hsa_queues = *new std::map<const hsa_queue_t*, KnownQueue>;
auto& first_queues = *new std::map<uint16_t, uint32_t>;  // By device.
constinit thread_local uint16_t last_device = 0;
constinit thread_local uint32_t last_queue = 0;

KnownQueue* find_known(const hsa_queue_t& queue) {
    const auto found = hsa_queues.find(&queue);
    return found != hsa_queues.end() && found->second.id == queue.id ? &found->second : nullptr;
}

// Null unless the kernels of the queue can be timed. Newer HIPs make theirs by other functions, but can be asked.
hsa_agent_t agent_of(const hsa_queue_t& queue) {
    if (const std::lock_guard lock(hsa_queues_mutex); const KnownQueue* known = find_known(queue))
        return known->is_timed ? known->agent : hsa_agent_t();
    constexpr int queue_info_agent = 0;
    hsa_agent_t agent = {};
    if (symbol<"hsa_amd_queue_get_info">.address == nullptr || has_amds_profiler() ||
        call_library<"hsa_amd_queue_get_info", hsa_status_t>(&queue, queue_info_agent, &agent) != HSA_STATUS_SUCCESS)
        agent = {};
    const std::lock_guard lock(hsa_queues_mutex);
    hsa_queues[&queue] = {queue.id, agent, agent.handle != 0};
    return agent;
}

const hsa_kernel_dispatch_packet_t& packet_at(const hsa_queue_t& queue, uint64_t index) {
    return static_cast<const hsa_kernel_dispatch_packet_t*>(queue.base_address)[index % queue.size];
}

// A packet is invalid until its producer has written it, and again once the device has taken it.
int type_of(const hsa_kernel_dispatch_packet_t& packet) {
    return __atomic_load_n(&packet.header, __ATOMIC_ACQUIRE) & ((1 << HSA_PACKET_HEADER_WIDTH_TYPE) - 1);
}

uint32_t first_queue_of(uint16_t device) {
    uint32_t& number = first_queues[device];
    return number = number != 0 ? number : next_queue();
}

}  // namespace

bool has_amds_profiler() {
    const auto is_one = [](dl_phdr_info* module, size_t, void*) {
        const std::string_view path = module->dlpi_name;
        const auto has = [&](auto... names) { return ((path.find(names) != path.npos) || ...); };
        return has("librocprofiler-sdk.so", "librocprofiler64", "libroctracer_tool") ? 1 : 0;
    };
    return dl_iterate_phdr(is_one, nullptr) != 0;
}

std::optional<uint16_t> device_number(hsa_agent_t agent) {
    struct Search {
        hsa_agent_t wanted;
        uint16_t number = 0;
    } search = {agent};
    const auto visit = [](hsa_agent_t one, void* argument) {
        auto& [wanted, number] = *static_cast<Search*>(argument);
        hsa_device_type_t type = HSA_DEVICE_TYPE_CPU;
        HSA(agent_get_info)(one, HSA_AGENT_INFO_DEVICE, &type);
        if (type != HSA_DEVICE_TYPE_GPU) return HSA_STATUS_SUCCESS;
        return one.handle == wanted.handle ? HSA_STATUS_INFO_BREAK : (++number, HSA_STATUS_SUCCESS);
    };
    return HSA(iterate_agents)(visit, &search) == HSA_STATUS_INFO_BREAK ? std::optional(search.number) : std::nullopt;
}

bool note_queue(hsa_queue_t* queue, hsa_agent_t agent, bool is_programs) {
    const std::optional<uint16_t> device = device_number(agent);
    if (!device) return true;
    const bool is_timed = queue_of_doorbell(queue->doorbell_signal) == queue && !has_amds_profiler() &&
                          (!is_programs || HSA(amd_profiling_set_profiler_enabled)(queue, 1) == HSA_STATUS_SUCCESS);
    const std::lock_guard lock(hsa_queues_mutex);
    // A device has one queue for cooperative kernels, which all who ask are given.
    if (queue->type == HSA_QUEUE_TYPE_COOPERATIVE && find_known(*queue) != nullptr) return is_timed || !is_programs;
    const bool is_first = std::ranges::none_of(
        hsa_queues, [&](const auto& other) { return other.second.number != 0 && other.second.device == device; });
    const uint32_t number = !is_programs ? 0 : is_first ? first_queue_of(*device) : next_queue();
    hsa_queues[queue] = {queue->id, agent, is_timed, number, *device, HSA(queue_load_write_index_scacquire)(queue)};
    return is_timed || !is_programs;
}

bool is_programs_queue(const hsa_queue_t* queue) {
    const std::lock_guard lock(hsa_queues_mutex);
    const auto found = hsa_queues.find(queue);
    return found != hsa_queues.end() && found->second.number != 0;
}

// A handle is the address of this structure, which the device's firmware reads too.
const hsa_queue_t* queue_of_doorbell(hsa_signal_t signal) {
    const auto* shared = reinterpret_cast<const amd_signal_t*>(signal.handle);
    if (shared == nullptr ||
        (shared->kind != AMD_SIGNAL_KIND_DOORBELL && shared->kind != AMD_SIGNAL_KIND_LEGACY_DOORBELL))
        return nullptr;
    const hsa_queue_t* queue = shared->queue_ptr != nullptr ? &shared->queue_ptr->hsa_queue : nullptr;
    return queue != nullptr && (queue->features & HSA_QUEUE_FEATURE_KERNEL_DISPATCH) != 0 ? queue : nullptr;
}

std::optional<Watch> kernel_at(const hsa_queue_t& queue, uint64_t index) {
    const hsa_kernel_dispatch_packet_t& packet = packet_at(queue, index);
    if (type_of(packet) != HSA_PACKET_TYPE_KERNEL_DISPATCH) return std::nullopt;
    const hsa_signal_t signal = packet.completion_signal;
    const hsa_agent_t agent = agent_of(queue);
    return agent.handle != 0 ? watch(signal, agent) : nullptr;
}

std::optional<Dispatches> new_dispatches(const hsa_queue_t& queue) {
    const std::lock_guard lock(hsa_queues_mutex);
    KnownQueue* known = find_known(queue);
    if (known == nullptr || known->number == 0) return std::nullopt;
    Dispatches found = {last_queue = known->number, last_device = known->device, {}};
    if (!known->is_timed) return found;
    // A device may take a packet before its doorbell, when another thread's comes first.
    const uint64_t taken = HSA(queue_load_read_index_scacquire)(&queue);
    const uint64_t end = std::min(HSA(queue_load_write_index_scacquire)(&queue), taken + queue.size);
    uint64_t& next = known->next_packet;
    found.has_missed_some = taken > next;
    for (next = std::max(next, taken); next < end; ++next) {
        const hsa_kernel_dispatch_packet_t& packet = packet_at(queue, next);
        const int type = type_of(packet);
        // The device stops here too, until that packet's own doorbell.
        if (type == HSA_PACKET_TYPE_INVALID) break;
        if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH)
            found.kernels.push_back({packet.kernel_object, watch(packet.completion_signal, known->agent)});
    }
    return found;
}

uint32_t queue_for_copy(uint16_t device) {
    if (last_queue != 0 && last_device == device) return last_queue;
    const std::lock_guard lock(hsa_queues_mutex);
    return first_queue_of(device);
}

}  // namespace fulcrum::plugins::devices
