// Measures the figures of docs/figures.md. Run it on an idle machine, with perf and uftrace installed.
//
//   benchmark [PART]...
#include <fmt/core.h>

#include "benchmark/parts.h"

namespace fulcrum::testing {

long peak_kilobytes(const Command& command) {
    const std::string status = contents(fmt::format("/proc/{}/status", command.pid()));
    const size_t at = status.find("VmHWM:");
    return at != std::string::npos ? std::stol(status.substr(at + 6)) : 0;
}

long peak_kilobytes_until_end(const Command& command) {
    long peak = 0;
    const auto has_ended = [&] {
        const long seen = peak_kilobytes(command);
        peak = std::max(peak, seen);
        return seen == 0;
    };
    while (!eventually(has_ended)) {
    }
    return peak;
}

}  // namespace fulcrum::testing

int main(int argc, char** argv) try {
    using namespace fulcrum::testing;
    const std::vector<std::pair<std::string, void (*)()>> parts = {{"overhead", overhead},
                                                                   {"launch", launch},
                                                                   {"accuracy", accuracy},
                                                                   {"no_effect", no_effect},
                                                                   {"latency", latency},
                                                                   {"baseline_cost", baseline_cost},
                                                                   {"large_program", large_program},
                                                                   {"long_run", long_run},
                                                                   {"call_cost", call_cost},
                                                                   {"patching", patching},
                                                                   {"trace_overhead", trace_overhead},
                                                                   {"trace_report", trace_report_cost},
                                                                   {"viewing", viewing}};
    for (const auto& [name, measure] : parts) {
        if (argc == 1 || std::find(argv + 1, argv + argc, name) != argv + argc) measure();
    }
    return 0;
} catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
}
