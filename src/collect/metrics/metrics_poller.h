// Reads the run's use of the machine some times a second, from outside it.
#pragma once

#include <sys/resource.h>

#include "collect/metrics/device_gauges.h"
#include "collect/metrics/machine_readings.h"
#include "collect/tasks.h"

namespace fulcrum::collect {

class MetricsPoller {
public:
    // `from_start`: its processes have used nothing yet.
    MetricsPoller(Recorder& recorder, Tasks& tasks, bool from_start)
        : recorder_(recorder), tasks_(tasks), from_start_(from_start) {}

    // Not before the program has, since it would wake them.
    void watch_devices() {
        if (!devices_) devices_.emplace();
    }
    void poll_if_due(Nanos now);
    // The kernel's totals for a program that has ended, which polls can only fall short of.
    void take_final_usage(const rusage& usage);
    void poll(Nanos now);

private:
    Readings read_processes();

    Recorder& recorder_;
    Tasks& tasks_;
    bool from_start_;
    MachineReadings machine_;
    std::optional<DeviceGauges> devices_;
    Readings first_;
    Readings highest_;
    std::unordered_map<int, std::array<uint64_t, 2>> switches_;  // By thread, as last read.
    std::array<uint64_t, 2> all_switches_ = {};
    bool has_begun_ = false;
    Nanos next_poll_ = 0;
};

}  // namespace fulcrum::collect
