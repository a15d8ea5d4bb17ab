// How busy, full and hot the GPUs are: from NVML, and from amdgpu's files in sysfs.
#pragma once

#include <string>
#include <vector>

#include "recording/metric_records.h"

namespace fulcrum::collect {

class DeviceGauges {
public:
    explicit DeviceGauges(const std::string& root = "");

    std::vector<recording::DeviceReading> read() const;

private:
    void find_nvidia();
    void read_nvidia(std::vector<recording::DeviceReading>& found) const;
    void read_amd(std::vector<recording::DeviceReading>& found) const;

    void* nvml_ = nullptr;
    std::vector<std::pair<std::string, void*>> nvidia_;
    std::vector<std::pair<std::string, std::string>> amd_;  // With their folders.
};

}  // namespace fulcrum::collect
