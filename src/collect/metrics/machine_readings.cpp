#include "collect/metrics/machine_readings.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/failure.h"
#include "base/files.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

using recording::Metric;

void add_network(const std::vector<recording::InterfaceReading>& interfaces, Readings& found) {
    for (const recording::InterfaceReading& one : interfaces) {
        found[one.name == "lo" ? Metric::loopback : Metric::network_sent] += one.bytes_sent;
        if (one.name != "lo") found[Metric::network_received] += one.bytes_received;
    }
}

}  // namespace

// After its name, an interface has eight columns of what it received and then those of what it sent. Both begin with
// bytes, packets, errors and drops.
std::vector<recording::InterfaceReading> MachineReadings::interfaces() const {
    std::vector<recording::InterfaceReading> all;
    std::istringstream lines(read_file(root_ + "/proc/net/dev").value_or(""));
    for (std::string line; std::getline(lines, line);) {
        const size_t colon = line.rfind(':');
        if (colon == std::string::npos) continue;
        std::istringstream columns(line.substr(colon + 1));
        std::array<uint64_t, 12> numbers = {};
        for (uint64_t& number : numbers) columns >> number;
        all.push_back({std::string(stripped(line.substr(0, colon))), numbers[0], numbers[1], numbers[8], numbers[9],
                       numbers[2] + numbers[3] + numbers[10] + numbers[11]});
    }
    return all;
}

void check_interfaces(const Words& names) {
    if (names.empty()) return;
    Words known;
    for (const recording::InterfaceReading& one : MachineReadings().interfaces()) known.push_back(one.name);
    for (const std::string& name : names) {
        if (std::ranges::count(known, name) == 0)
            throw Failure("there is no network interface {}. These are here: {}.", name, fmt::join(known, ", "));
    }
}

std::pair<uint64_t, size_t> sum_after(std::string_view text, std::string_view key) {
    std::pair<uint64_t, size_t> found;
    for (size_t at = 0; (at = text.find(key, at)) != std::string_view::npos; at += key.size()) {
        if (at != 0 && text[at - 1] != '\n') continue;
        const size_t digits = text.find_first_of("0123456789", at + key.size());
        if (digits == std::string_view::npos) break;
        found.first += std::strtoull(std::string(text.substr(digits, 24)).c_str(), nullptr, 10);
        ++found.second;
    }
    return found;
}

// AMD's packages go by Intel's name too. Other zones are parts of a package, or hold them all.
void MachineReadings::read_energy(Readings& found) {
    for (unsigned number = 0;; ++number) {
        const std::string zone = fmt::format("{}/sys/class/powercap/intel-rapl:{}/", root_, number);
        const std::string reading = read_line(zone + "energy_uj");
        if (reading.empty()) return;
        if (!read_line(zone + "name").starts_with("package")) continue;
        const uint64_t now = std::strtoull(reading.c_str(), nullptr, 10);
        const uint64_t before = std::exchange(last_energy_.try_emplace(zone, now).first->second, now);
        if (now < before) energy_ += std::strtoull(read_line(zone + "max_energy_range_uj").c_str(), nullptr, 10);
        found[Metric::energy] = energy_ += now - before;
    }
}

// Only x86 has it in cpuinfo. A processor that is offline has none.
void MachineReadings::read_frequency(Readings& found) const {
    constexpr uint64_t kilohertz = 1000;
    constexpr uint64_t megahertz = 1'000'000;
    if (const auto [sum, count] = sum_after(read_file(root_ + "/proc/cpuinfo").value_or(""), "cpu MHz"); count != 0) {
        found[Metric::frequency] = sum * megahertz / count;
        return;
    }
    uint64_t sum = 0;
    uint64_t count = 0;
    for (unsigned number = 0;; ++number) {
        const std::string folder = fmt::format("{}/sys/devices/system/cpu/cpu{}", root_, number);
        if (access(folder.c_str(), F_OK) != 0) return;
        const uint64_t one = std::strtoull(read_line(folder + "/cpufreq/scaling_cur_freq").c_str(), nullptr, 10);
        if (one != 0) found[Metric::frequency] = (sum += one) * kilohertz / ++count;
    }
}

Readings MachineReadings::read() {
    Readings found = {{Metric::machine_time, processor_use().busy}};
    read_frequency(found);
    add_network(interfaces(), found);
    read_energy(found);
    return found;
}

}  // namespace fulcrum::collect
