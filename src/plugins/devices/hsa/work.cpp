#include "plugins/devices/hsa/work.h"

#include "plugins/devices/pending.h"

namespace fulcrum::plugins::devices {
namespace {

constinit Mutex names_mutex;
auto& names_by_object = *new std::map<uint64_t, std::string>;

void warn_of_untimed_work() {
    static std::atomic<bool> has_warned = false;
    warn_once(has_warned,
              "gives HSA work whose times could not be read, so counts of kernels and copies are low. Each needs a "
              "completion signal of its own, whose value is 1.");
}

bool finish_hsa_item(Launched<Watch>& item) {
    const Outcome outcome = read_times(item.events, item.work);
    if (outcome == Outcome::timed) report(item.work, item.name);
    if (outcome == Outcome::untimed) warn_of_untimed_work();
    return outcome != Outcome::running;
}

using HsaWork = PendingWork<Watch, finish_hsa_item>;

std::string name_of_object(uint64_t object) {
    const std::lock_guard lock(names_mutex);
    const auto found = names_by_object.find(object);
    return found != names_by_object.end() ? found->second : "?";
}

// Pinned memory of the host may be lent to a device, but is not owned by it.
bool is_on_device(const void* address) {
    hsa_amd_pointer_info_t block = {};
    block.size = sizeof block;
    return HSA(amd_pointer_info)(const_cast<void*>(address), &block, nullptr, nullptr, nullptr) == HSA_STATUS_SUCCESS &&
           block.type != HSA_EXT_POINTER_TYPE_UNKNOWN && block.type != HSA_EXT_POINTER_TYPE_LOCKED &&
           device_number(block.agentOwner);
}

}  // namespace

void note_kernel(hsa_executable_symbol_t kernel, uint64_t object) {
    uint32_t length = 0;
    if (HSA(executable_symbol_get_info)(kernel, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length) != HSA_STATUS_SUCCESS)
        return;
    std::string name(length, '\0');
    if (HSA(executable_symbol_get_info)(kernel, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.data()) != HSA_STATUS_SUCCESS)
        return;
    // The symbol is that of the kernel's descriptor.
    if (name.ends_with(".kd")) name.resize(length - 3);
    const std::lock_guard lock(names_mutex);
    names_by_object[object] = std::move(name);
}

bool add_kernels(Dispatches dispatches, uint32_t launch) {
    bool collects = false;
    for (auto& [object, watched] : dispatches.kernels) {
        const wire::DeviceWork work = {0, 0, 0, launch, dispatches.queue, dispatches.device, wire::Backend::hsa};
        collects |= HsaWork::add({work, name_of_object(object), host_time(), 0, std::move(watched)});
    }
    return collects;
}

// The agents that a copy names do not tell: OpenMP's runtime gives the device for both ends.
DeviceKind kind_of_copy(const void* to, const void* from) {
    if (!host->traces) return DeviceKind::some_copy;
    const bool is_to_device = is_on_device(to);
    if (is_to_device == is_on_device(from)) return is_to_device ? DeviceKind::on_device : DeviceKind::some_copy;
    return is_to_device ? DeviceKind::to_device : DeviceKind::to_host;
}

bool add_copy(wire::DeviceWork work, Watch watched) {
    work.queue = queue_for_copy(work.device);
    return HsaWork::add({work, "", host_time(), 0, std::move(watched)});
}

void collect_hsa_work() { HsaWork::collect(); }

}  // namespace fulcrum::plugins::devices
