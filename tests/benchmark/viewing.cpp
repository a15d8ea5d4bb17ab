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
        const double peak = peak_megabytes_until_end(command);
        const double seconds = command.finish().seconds;
        const double rate = count * events_each / seconds / 1e6;
        const double megabytes = static_cast<double>(std::filesystem::file_size(output)) / 1e6;
        fmt::print("  {:<10} {:5.2f} s, {:5.1f} million events a second, {:6.1f} MB, in {:.0f} MB of memory\n", what,
                   seconds, rate, megabytes, peak);
        if (what == "perfetto") fmt::print("    {}\n", at_least(rate, 5, " million a second"));
        if (what == "page") fmt::print("    {}, {}\n", at_most(seconds, 5, " s"), at_most(megabytes, 25, " MB"));
    };
    for (const char* format : {"perfetto", "pprof", "folded", "speedscope", "sqlite"})
        measure(format, {"export", "--format", format});
    measure("page", {"view", "--no-open"});
    const Fields page = fields_of(must({"node", source_path("../../web/test/measure.js"), output}));
    fmt::print("  first view {}, timeline {:.0f} ms, a zoom {:.0f} ms and at worst {}\n",
               at_most(page["first_view"], 2000, " ms"), page["timeline"], page["median_zoom"],
               at_most(page["worst_zoom"], 50, " ms"));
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
