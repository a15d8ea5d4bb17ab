// What the whole machine tells of itself, under /proc and /sys.
#pragma once

#include <map>
#include <string>

#include "base/text.h"
#include "recording/metric_records.h"

namespace fulcrum::collect {

using Readings = std::map<recording::Metric, uint64_t>;

// The sum of the numbers that follow `key` at the start of a line, and how many there are.
std::pair<uint64_t, size_t> sum_after(std::string_view text, std::string_view key);

// Throws Failure for a network interface that the machine lacks.
void check_interfaces(const Words& names);

class MachineReadings {
public:
    explicit MachineReadings(std::string root = "") : root_(std::move(root)) {}

    // Totals count from some earlier moment.
    Readings read();
    std::vector<recording::InterfaceReading> interfaces() const;

private:
    void read_energy(Readings& found);
    void read_frequency(Readings& found) const;

    std::string root_;
    std::map<std::string, uint64_t> last_energy_;  // By package.
    uint64_t energy_ = 0;
};

}  // namespace fulcrum::collect
