#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/clock.h"
#include "benchmark/parts.h"

namespace fulcrum::testing {
// Each profiled run is compared with the runs alone on either side of it, since the machine's speed drifts.
void overhead() {
    constexpr int rounds = 15;
    const auto perf = [](const char* frequency) {
        return Words{"perf", "record", "-q", "-F", frequency, "--call-graph", "dwarf", "-o", scratch() / "perf.data",
                     "--"};
    };
    const std::vector<std::pair<std::string, Words>> profilers = {
        {"fulcrum sample", recording_with({"sample"})},
        {"perf at 397 Hz", perf("397")},
        {"fulcrum sample at 1000 Hz", recording_with({"sample", "--frequency", "1000"})},
        {"perf at 1000 Hz", perf("1000")}};
    for (const char* load : {"compute", "ping_pong"}) {
        const Words program = {build("loads.cpp"), load};
        std::map<std::string, std::vector<double>> slowdowns;
        double before = std::stod(must(program));
        for (int round = 0; round < rounds; ++round) {
            for (const auto& [name, prefix] : profilers) {
                const double profiled = std::stod(must(prefix + program));
                const double after = std::stod(must(program));
                slowdowns[name].push_back(100 * (2 * profiled / (std::exchange(before, after) + after) - 1));
            }
        }
        for (const auto& [name, prefix] : profilers) {
            const double slowdown = median(slowdowns[name]);
            fmt::print("{:<10} {:<30} slower by {}\n", load, name,
                       name == profilers[0].first ? at_most(slowdown, 2, "%") : fmt::format("{:.1f}%", slowdown));
        }
    }
}

void launch() {
    const auto time_to_main = [](const Words& prefix) {
        const Words program = {build("loads.cpp"), "clock"};
        // The kernel switches its perf hooks off a second after the last event, and a user's first run pays for them.
        must({"sleep", "1.5"});
        const double start = to_seconds(read_clock());
        return 1000 * (std::stod(must(prefix + program)) - start);
    };
    std::vector<double> added(9);
    for (double& value : added)
        value = time_to_main({fulcrum_path(), "sample", "-o", fresh_path("run.fulcrum"), "--"}) - time_to_main({});
    fmt::print("launch adds {}, and in the worst case {:.0f}\n", at_most(median(added), 50, " ms"),
               std::ranges::max(added));
}

void large_program() {
    constexpr uintmax_t size = 110 << 20;
    const Path unit = build("bulky.cpp", {"g++", "-O2", "-g", "-c", "-fno-merge-debug-strings"});
    const Path program = fresh_path("large");
    must({"g++", "-o", program, unit});
    must(Words{"g++", "-o", program} + Words(size * 3 / 2 / std::filesystem::file_size(program), unit));
    const uintmax_t megabytes = std::filesystem::file_size(program) >> 20;
    for (const char* compression : {"none", "zlib"}) {
        must({"objcopy", fmt::format("--compress-debug-sections={}", compression), program});
        Command fulcrum({fulcrum_path(), "sample", "-o", fresh_path("run.fulcrum"), "--", program});
        const double peak = peak_megabytes_until_end(fulcrum);
        fulcrum.finish();
        fmt::print("on a program of {} MB, compression {}, the collector peaked at {}\n", megabytes, compression,
                   at_most(peak, 200, " MB"));
    }
}

// Ever new stacks are the hardest case for the collector's tables.
void long_run() {
    const Path stop = fresh_path("stop");
    Command fulcrum(recording_with({"sample", "--frequency", "2000"}) + Words{build("loads.cpp"), "wander", stop});
    for (int seconds = 20; seconds <= 80; seconds += 20) {
        must({"sleep", "20"});
        fmt::print("after {} s the collector has peaked at {}\n", seconds,
                   at_most(peak_megabytes(fulcrum), 200, " MB"));
    }
    write_file(stop, "");
    fulcrum.finish();
}

}  // namespace fulcrum::testing
