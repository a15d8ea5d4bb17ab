#include "analysis/results/usage.h"

#include <array>

namespace fulcrum::analysis {

const MetricKind* kind_of(recording::Metric metric) {
    using enum MetricKind::Unit;
    static constexpr std::array<MetricKind, 15> kinds = {{
        {"peak_memory_bytes", "memory at its peak", "memory, MB", bytes},
        {"largest_process_bytes", "memory of the largest process", nullptr, bytes},
        {"processor_seconds", "processor time", "processors used", nanoseconds},
        {"minor_faults", "minor page faults", "page faults/s", count},
        {"major_faults", "major page faults", "major faults/s", count},
        {"voluntary_switches", "context switches, to wait", "waits/s", count},
        {"involuntary_switches", "context switches, preempted", "preemptions/s", count},
        {"disk_read_bytes", "read from disk", "disk read, MB/s", bytes},
        {"disk_written_bytes", "written to disk", "disk written, MB/s", bytes},
        {"machine_busy_seconds", "processor time", "machine: processors busy", nanoseconds},
        {"frequency_hertz", "mean processor frequency", "machine: GHz", hertz},
        {"network_received_bytes", "received from the network", "network in, MB/s", bytes},
        {"network_sent_bytes", "sent to the network", "network out, MB/s", bytes},
        {"loopback_bytes", "sent over loopback", "loopback, MB/s", bytes},
        {"energy_joules", "energy of the processors", "machine: watts", microjoules},
    }};
    return static_cast<size_t>(metric) < kinds.size() ? &kinds[static_cast<size_t>(metric)] : nullptr;
}

const GaugeKind* kind_of(recording::Gauge gauge) {
    static constexpr std::array<GaugeKind, 4> kinds = {{{"mean_busy_percent", "% busy", 1, false},
                                                        {"peak_memory_megabytes", "MB", 1e6, true},
                                                        {"mean_watts", "watts", 1e3, false},
                                                        {"peak_celsius", "Celsius", 1e3, true}}};
    return static_cast<size_t>(gauge) < kinds.size() ? &kinds[static_cast<size_t>(gauge)] : nullptr;
}

}  // namespace fulcrum::analysis
