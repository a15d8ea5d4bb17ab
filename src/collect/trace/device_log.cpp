#include "collect/trace/device_log.h"

#include <fmt/format.h>

#include "binary/names.h"

namespace fulcrum::collect {

DeviceLog::Launch& DeviceLog::place_of(uint64_t object) {
    constexpr size_t most_in_flight = 1 << 20;
    const size_t index = ((object >> 8) + (object & 0xff) * 4096) % most_in_flight;
    if (index >= launches_.size()) launches_.resize(index + 1);
    return launches_[index];
}

void DeviceLog::launched(uint64_t object, recording::Id thread, recording::Id site, Nanos time, bool is_wanted) {
    place_of(object) = {object, time, is_wanted ? thread : 0, site};
}

recording::Id DeviceLog::queue_of(const wire::DeviceWork& work) {
    constexpr std::array backends = {"OpenCL", "CUDA", "HIP", "HSA"};
    recording::Id& id = queues_[{work.backend, work.device, work.queue}];
    if (id != 0) return id;
    const std::string& name = device_names_[{work.backend, work.device}];
    recorder_.writer().write(recording::DeviceQueue{
        {},
        id = recorder_.new_queue_id(),
        static_cast<uint32_t>(pid_),
        fmt::format("{} device {}{}{}", backends[static_cast<size_t>(work.backend) % backends.size()], work.device,
                    name.empty() ? "" : ", ", name),
        work.queue,
        work.device});
    return id;
}

void DeviceLog::finished(const wire::DeviceWork& work, std::string_view name, bool is_recording) {
    const uint64_t object = wire::launch_object(work.backend, work.launch);
    const Launch launch = object != 0 && place_of(object).object == object ? place_of(object) : Launch();
    if (launch.object != 0 ? launch.thread == 0 : !is_recording) return;
    recording::Id& name_id = names_[std::hash<std::string_view>()(name)];
    if (name_id == 0) name_id = recorder_.name(binary::source_name(std::string(name).c_str()));
    const Nanos time = std::max(launch.time, saturating_sub(work.began, recorder_.origin()));
    recorder_.writer().write(recording::DeviceWork{{},
                                                   queue_of(work),
                                                   work.kind,
                                                   name_id,
                                                   time,
                                                   saturating_sub(work.ended, work.began),
                                                   work.bytes,
                                                   launch.thread,
                                                   launch.site,
                                                   launch.thread != 0 ? time - launch.time : 0,
                                                   {work.shape}});
}

}  // namespace fulcrum::collect
