// Reads the run's use of the machine some times a second, from outside it.
#pragma once

#include "collect/metrics/device_gauges.h"
#include "collect/metrics/machine_readings.h"
#include "collect/source.h"

namespace fulcrum::collect {

class MetricsPoller final : public Source {
public:
    explicit MetricsPoller(Run& run)
        : run_(run),
          recorder_(run.recorder),
          registry_(run.registry),
          from_start_(run.options.pid == 0 && run.options.delay == 0) {}

    void step(Nanos now, bool has_drained) override;
    void finish(const RunEnd& end) override;

private:
    // The kernel's totals for a program that has ended, which polls can only fall short of.
    void take_final_usage(const rusage& usage);
    void poll(Nanos now);
    Readings read_processes();

    const Run& run_;
    Recorder& recorder_;
    Registry& registry_;
    bool from_start_;  // Its processes have used nothing yet.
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
