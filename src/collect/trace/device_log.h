// Joins one process's device work to the calls that launched it.
#pragma once

#include "collect/recorder.h"
#include "wire/plugins/events.h"

namespace fulcrum::collect {

class DeviceLog {
public:
    DeviceLog(Recorder& recorder, int pid) : recorder_(recorder), pid_(pid) {}

    void name_device(const wire::DeviceNamed& device, std::string_view name) {
        device_names_[{device.backend, device.device}] = name;
    }
    // `is_wanted`: the thread was recording.
    void launched(uint64_t object, recording::Id thread, recording::Id site, Nanos time, bool is_wanted);
    void finished(const wire::DeviceWork& work, std::string_view name, bool is_recording);

private:
    struct Launch {
        uint64_t object = 0;
        Nanos time = 0;
        recording::Id thread = 0;  // 0 if its work is not wanted.
        recording::Id site = 0;
    };

    Launch& place_of(uint64_t object);
    recording::Id queue_of(const wire::DeviceWork& work);

    Recorder& recorder_;
    int pid_;
    std::vector<Launch> launches_;  // The newest. A graph's launch has many pieces of work, so none is ever taken out.
    std::map<std::pair<wire::Backend, uint16_t>, std::string> device_names_;
    std::map<std::tuple<wire::Backend, uint16_t, uint32_t>, recording::Id> queues_;
    std::unordered_map<size_t, recording::Id> names_;
};

}  // namespace fulcrum::collect
