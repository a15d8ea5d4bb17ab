// Adds up the devices' work, finds their idle gaps, and what the host did in each.
#pragma once

#include "analysis/devices/work_order.h"
#include "analysis/source.h"
#include "analysis/trace/sites.h"

namespace fulcrum::analysis {

class DeviceTotals {
public:
    DeviceTotals(Devices& devices, Sites& sites)
        : devices_(devices), sites_(sites), order_([this](const auto& work) { add_in_order(work); }) {}

    void begin_recording(Source& source) { source_ = &source; }
    void add(const recording::DeviceWork& work) { order_.add(work); }
    void add_call(const recording::Operation& operation, size_t site);
    // Reads the calls again, if there were gaps.
    void end_recording();

private:
    struct Gap {
        Nanos began;
        Nanos ended;
        Device* device;
        recording::Id thread;
        uint32_t site;
        // As in Boyer and Moore's majority vote.
        uint32_t function = 0;
        Nanos lead = 0;
    };

    class HostActivity;

    void add_in_order(const recording::DeviceWork& work);

    Devices& devices_;
    Sites& sites_;
    WorkOrder order_;
    Source* source_ = nullptr;
    std::map<Device*, Nanos> busy_until_;
    std::vector<Gap> gaps_;
    Nanos shortest_gap_ = 1;
};

}  // namespace fulcrum::analysis
