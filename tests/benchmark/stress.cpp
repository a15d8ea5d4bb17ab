#include "support/stress.h"

#include <fmt/format.h>

#include <future>

#include "benchmark/parts.h"

namespace fulcrum::testing {

// The four run side by side, which is no easier for any of them.
void soaking() {
    build("churn.cpp");
    std::vector<std::future<Soaked>> runs;
    for (const Words& mode : stressed_modes()) {
        runs.push_back(std::async(std::launch::async, soak, mode, 600, 1000));
        std::this_thread::sleep_for(std::chrono::seconds(5));
    }
    for (std::future<Soaked>& one : runs) {
        const Soaked soaked = one.get();
        fmt::print("soak {}: {} steps, {} counted, {} events lost; KiB by fifths, collector {}, program {}\n{}",
                   soaked.report.text("mode"), soaked.steps, soaked.counted, at_most(soaked.report["lost_events"], 0),
                   fmt::join(soaked.collector_memory, " "), fmt::join(soaked.program_memory, " "),
                   TraceReport{soaked.report}.warnings());
    }
}

void killing() {
    for (const bool kills_fulcrum : {false, true}) {
        const Words troubles = kill_at_random(kills_fulcrum, 100);
        fmt::print("100 kills of {}: {} troubles\n{}\n", kills_fulcrum ? "fulcrum" : "the program",
                   at_most(static_cast<double>(troubles.size()), 0), fmt::join(troubles, "\n"));
    }
}

}  // namespace fulcrum::testing
