// The records of metrics and of perf events, under the rules of records.h.
#pragma once

#include <string>
#include <vector>

#include "recording/record.h"
#include "wire/basics.h"

namespace fulcrum::recording {

// Each is a total since the recording began, unless it is a level.
enum class Metric : uint8_t {
    // Of the run's processes.
    memory,       // A level, in bytes.
    peak_memory,  // A level: the most that any one of them has had.
    processor_time,
    minor_faults,
    major_faults,
    voluntary_switches,
    involuntary_switches,
    disk_read,
    disk_written,
    // Of the whole machine.
    machine_time,  // That its processors were busy.
    frequency,     // A level, in hertz.
    network_received,
    network_sent,
    loopback,
    energy,  // Microjoules.
};

constexpr bool is_level(Metric metric) { return metric <= Metric::peak_memory || metric == Metric::frequency; }
constexpr bool is_of_machine(Metric metric) { return metric >= Metric::machine_time; }

struct MetricValue {
    Metric metric = Metric::memory;
    uint64_t value = 0;
    FULCRUM_FIELDS(metric, value)
};

enum class Gauge : uint8_t { busy_percent, memory_bytes, milliwatts, millidegrees };

struct DeviceReading {
    std::string device;
    Gauge gauge = Gauge::busy_percent;
    uint64_t value = 0;
    FULCRUM_FIELDS(device, gauge, value)
};

// Totals since some earlier moment.
struct InterfaceReading {
    std::string name;
    uint64_t bytes_received = 0;
    uint64_t packets_received = 0;
    uint64_t bytes_sent = 0;
    uint64_t packets_sent = 0;
    uint64_t packets_lost = 0;  // With errors or dropped, either way.
    FULCRUM_FIELDS(name, bytes_received, packets_received, bytes_sent, packets_sent, packets_lost)
};

// What the machine does not offer is left out.
struct Metrics : Record<44, Stream::metrics> {
    Nanos time = 0;
    std::vector<MetricValue> values;
    std::vector<DeviceReading> devices = {};
    std::vector<InterfaceReading> interfaces = {};
    FULCRUM_FIELDS(time, values, devices, interfaces)
};

// A later record with the same id replaces it.
struct Event : Record<45> {
    Id id = 0;
    std::string name;
    uint64_t count = 0;  // The kernel's own, so far.
    FULCRUM_FIELDS(id, name, count)
};

struct EventSample : Record<46, Stream::events> {
    Id thread = 0;
    Id stack = 0;
    Id event = 0;
    Nanos time = 0;
    uint64_t count = 0;
    FULCRUM_FIELDS(thread, stack, event, time, count)
};

}  // namespace fulcrum::recording
