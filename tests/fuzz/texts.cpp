#include <fmt/core.h>

#include "compat/settings/config_files.h"
#include "compat/settings/flags.h"
#include "compat/settings/placeholders.h"
#include "compat/settings/presets.h"
#include "fuzz/targets.h"
#include "settings/setting.h"

namespace fulcrum::testing {

void fuzz_settings(Input input) {
    settings::values_of_variable(std::string(input.substr(input.find('=') + 1)));
    settings::parse_file(input, "fulcrum.toml");
}

Words settings_seeds() {
    return {"# a\noutput = 'x'\r\n[Trace]\nlocks = true\nfunction = [\"a\", 'b']\ndelay = 1.5\n"};
}

// The first byte chooses the form. Each value then serves as flags, and as a name with placeholders.
void fuzz_config(Input input) {
    if (input.empty()) return;
    constexpr std::array<compat::Flag, 2> flags = {{{"-T --trace", "TRACE"}, {"-o --output"}}};
    static const compat::Placeholders placeholders({"./app", "a/b"}, "app", std::nullopt, "now");
    compat::Settings settings;
    if (input[0] == 'p') {
        compat::offer_preset_file(input.substr(1), "a.json", settings);
        compat::preset_file_of(settings);
        return;
    }
    for (const compat::Assignment& one : compat::parse_config(input.substr(1), input[0] == 'j'   ? "a.json"
                                                                               : input[0] == 'x' ? "a.xml"
                                                                                                 : "a.cfg")
                                             .settings) {
        settings.offer(one.name, {one.value}, one.origin);
        placeholders.fill(one.value, settings);
        compat::offer_flags(compat::parse_flags(split("-T " + one.value, " "), flags), settings);
    }
    settings.warnings();
}

Words config_seeds() {
    return {
        R"(p{"sampling": {"enabled": true, "frequency_hz": {"value": 5}}, "hardware_counters": {"enabled": true,
            "papi_events": ["a", 1]}, "domains": {"gpu": {"metrics": {"busy": {"enabled": true}}}}})",
        "t$A = $env:HOME\n$env:B = 1\nROCPROFSYS_OUTPUT_PATH = \"${A}/%tag%-%p$env{B}%cfg{MODE}%%arg7%\" # "
        "c\nmode=-To=3 --x y\n",
        R"(j{"omnitrace":{"metadata":{"settings":{"OMNITRACE_TRACE":{"value":true},"B":[1,"a"]}}}})",
        "x<a><settings><MODE><value>trace</value></MODE></settings></a>"};
}

void fuzz_coz(Input input) { read_and_present(file_holding(input)); }

Words coz_seeds() {
    std::string text = "startup\ttime=1\n";
    std::string json = R"({"type":"startup","time":1})"
                       "\n";
    for (const char* speedup : {"0.00", "0.00", "0.50", "0.50", "0.75"}) {
        text += fmt::format(
            "experiment\tselected=/"
            "a.c:7\tspeedup={}\tduration=90000\tselected-samples=9\nthroughput-point\tname=p\tdelta=10\nlatency-"
            "point\tname=l\tarrivals=7\tdepartures=6\tdifference=1\n",
            speedup);
        json += fmt::format(R"({{"type":"experiment","selected":"f","speedup":{},"duration":9000}})"
                            "\n"
                            R"({{"type":"throughput-point","name":"p","delta":10}})"
                            "\n",
                            speedup);
    }
    return {text + "runtime\ttime=999999\nsamples\tlocation=/a.c:7\tcount=5\n", json};
}

}  // namespace fulcrum::testing
