#include "collect/metrics/machine_readings.h"

#include <fmt/format.h>

#include <array>
#include <sstream>

#include "base/files.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

using recording::Metric;

// After its name, an interface has eight columns of what it received and then those of what it sent.
void read_network(const std::string& table, Readings& found) {
    std::istringstream lines(table);
    for (std::string line; std::getline(lines, line);) {
        const size_t colon = line.rfind(':');
        if (colon == std::string::npos) continue;
        std::istringstream columns(line.substr(colon + 1));
        std::array<uint64_t, 9> numbers = {};
        for (uint64_t& number : numbers) columns >> number;
        const bool is_loopback = line.substr(line.find_first_not_of(' ')).starts_with("lo:");
        found[is_loopback ? Metric::loopback : Metric::network_sent] += numbers[8];
        if (!is_loopback) found[Metric::network_received] += numbers[0];
    }
}

}  // namespace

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

Readings MachineReadings::read() {
    constexpr uint64_t megahertz = 1'000'000;
    Readings found = {{Metric::machine_time, processor_use().busy}};
    if (const auto [sum, count] = sum_after(read_file(root_ + "/proc/cpuinfo").value_or(""), "cpu MHz"); count != 0)
        found[Metric::frequency] = sum * megahertz / count;
    read_network(read_file(root_ + "/proc/net/dev").value_or(""), found);
    read_energy(found);
    return found;
}

}  // namespace fulcrum::collect
