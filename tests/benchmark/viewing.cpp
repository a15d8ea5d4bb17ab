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
    measure_page(output);
}

}  // namespace

void measure_page(const Path& path) {
    const Fields page = fields_of(must({"node", source_path("../../web/test/measure.js"), path}));
    fmt::print("  the answer shows in {}, and all the rest in {:.0f} ms\n", at_most(page["answer"], 1000, " ms"),
               page["whole"]);
    for (const std::string kind : {"zoom", "details", "selection", "slider"}) {
        if (page.has(kind + "/worst"))
            fmt::print("  {:<10} {:3.0f} ms, and at worst {}\n", kind, page[kind + "/median"],
                       at_most(page[kind + "/worst"], 100, " ms"));
    }
    fmt::print("  the slowest selection was in the tab {}\n", page.text("slowest_view"));
    if (page.has("prediction/median"))
        fmt::print("  a prediction has its interval after {:.0f} ms\n", page["prediction/median"]);
}

void viewing_what_ifs() {
    for (const char* rounds : {"2000", "20000"}) {
        const Path recording = fresh_path("explained.fulcrum");
        const Path page = fresh_path("explained.html");
        must({fulcrum_path(), "explain", "-o", recording, "--", build("structures.cpp"), "fine", rounds});
        must({fulcrum_path(), "view", "--no-open", recording, "-o", page});
        fmt::print("{:.0f} steps, in a page of {:.1f} MB\n", trace_report({recording})["replay/steps"],
                   static_cast<double>(file_size(page)) / 1e6);
        measure_page(page);
    }
}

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
