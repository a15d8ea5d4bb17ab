#include <fmt/core.h>

#include "benchmark/parts.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

void measure_recording(const Path& recording, const char* unit, double events_each) {
    const double count = trace_report({recording})[unit];
    fmt::print("{:.0f} {}\n", count, unit);
    const Path output = fresh_path("written.html");
    const auto measure = [&](const std::string& what, const Words& words) {
        Command command(Words{fulcrum_path()} + words + Words{recording, "-o", output});
        const long peak = peak_kilobytes_until_end(command);
        const double seconds = command.finish().seconds;
        fmt::print("  {:<10} {:5.2f} s, {:5.1f} million events a second, {:6.1f} MB, in {} MB of memory\n", what,
                   seconds, count * events_each / seconds / 1e6,
                   static_cast<double>(std::filesystem::file_size(output)) / 1e6, peak / 1024);
    };
    for (const char* format : {"perfetto", "pprof", "folded", "speedscope", "sqlite"})
        measure(format, {"export", "--format", format});
    measure("page", {"view", "--no-open"});
    fmt::print("  {}", must({"node", source_path("../../web/test/measure.js"), output}));
}

}  // namespace

void viewing() {
    const Words python = {
        "/usr/bin/python3", "-c",
        "import json, re\nfor i in range(23500): re.sub('[0-9]+', 'n', json.dumps({'a': [i, str(i)], 'b': i / 3}))"};
    const Path traced = fresh_path("calls.fulcrum");
    must(Words{fulcrum_path(), "trace", "--every-call", "--python", "off", "-o", traced, "--"} + python);
    measure_recording(traced, "calls", 2);

    const Path sampled = fresh_path("samples.fulcrum");
    must({fulcrum_path(), "sample", "--frequency", "20000", "-o", sampled, "--",
          fulcrum_path().parent_path().parent_path() / "examples/log-digest", "32"});
    measure_recording(sampled, "samples", 1);
}

}  // namespace fulcrum::testing
