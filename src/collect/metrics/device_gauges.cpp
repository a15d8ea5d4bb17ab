#include "collect/metrics/device_gauges.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "base/files.h"

namespace fulcrum::collect {
namespace {

using recording::Gauge;

// NVML comes with the driver and its header does not. Each of its functions returns 0 for success.
template <class... Arguments>
bool call_nvml(void* library, const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
    return function != nullptr && function(arguments...) == 0;
}

}  // namespace

DeviceGauges::DeviceGauges(const std::string& root) {
    constexpr unsigned most_cards = 64;
    find_nvidia();
    for (unsigned card = 0; card < most_cards; ++card) {
        const std::string folder = fmt::format("{}/sys/class/drm/card{}/device/", root, card);
        if (!read_line(folder + "gpu_busy_percent").empty())
            amd_.emplace_back(fmt::format("AMD card {}", card), folder);
    }
}

void DeviceGauges::find_nvidia() {
    unsigned count = 0;
    nvml_ = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (nvml_ == nullptr || !call_nvml(nvml_, "nvmlInit_v2") || !call_nvml(nvml_, "nvmlDeviceGetCount_v2", &count))
        return;
    for (unsigned index = 0; index < count; ++index) {
        void* device = nullptr;
        std::array<char, 96> name = {};
        if (call_nvml(nvml_, "nvmlDeviceGetHandleByIndex_v2", index, &device) &&
            call_nvml(nvml_, "nvmlDeviceGetName", device, name.data(), unsigned{name.size()}))
            nvidia_.emplace_back(fmt::format("GPU {}, {}", index, name.data()), device);
    }
}

void DeviceGauges::read_nvidia(std::vector<recording::DeviceReading>& found) const {
    constexpr int sensor_on_die = 0;
    for (const auto& [name, device] : nvidia_) {
        std::array<unsigned, 2> gpu_and_memory = {};
        std::array<uint64_t, 3> total_free_used = {};
        unsigned value = 0;
        if (call_nvml(nvml_, "nvmlDeviceGetUtilizationRates", device, gpu_and_memory.data()))
            found.push_back({name, Gauge::busy_percent, gpu_and_memory[0]});
        if (call_nvml(nvml_, "nvmlDeviceGetMemoryInfo", device, total_free_used.data()))
            found.push_back({name, Gauge::memory_bytes, total_free_used[2]});
        if (call_nvml(nvml_, "nvmlDeviceGetPowerUsage", device, &value))
            found.push_back({name, Gauge::milliwatts, value});
        if (call_nvml(nvml_, "nvmlDeviceGetTemperature", device, sensor_on_die, &value))
            found.push_back({name, Gauge::millidegrees, value * uint64_t{1000}});
    }
}

// Newer cards have only the second file of each pair.
void DeviceGauges::read_amd(std::vector<recording::DeviceReading>& found) const {
    for (const auto& card : amd_) {
        const auto take = [&](Gauge gauge, const std::string& path, uint64_t per_unit) {
            const std::string text = read_line(path);
            if (!text.empty())
                found.push_back({card.first, gauge, std::strtoull(text.c_str(), nullptr, 10) / per_unit});
            return !text.empty();
        };
        take(Gauge::busy_percent, card.second + "gpu_busy_percent", 1);
        take(Gauge::memory_bytes, card.second + "mem_info_vram_used", 1);
        std::error_code error;
        const std::filesystem::directory_iterator sensors(card.second + "hwmon", error);
        if (sensors == std::filesystem::directory_iterator()) continue;
        if (!take(Gauge::milliwatts, sensors->path() / "power1_average", 1000))
            take(Gauge::milliwatts, sensors->path() / "power1_input", 1000);
        if (!take(Gauge::millidegrees, sensors->path() / "temp1_input", 1))
            take(Gauge::millidegrees, sensors->path() / "temp2_input", 1);
    }
}

std::vector<recording::DeviceReading> DeviceGauges::read() const {
    std::vector<recording::DeviceReading> found;
    read_nvidia(found);
    read_amd(found);
    return found;
}

}  // namespace fulcrum::collect
