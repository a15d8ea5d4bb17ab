// Measures the figures of docs/figures.md, and prints each beside its target. scripts/benchmark installs what it needs.
//
//   benchmark [PART]...
#include <fmt/core.h>

#include <utility>

#include "benchmark/parts.h"

namespace fulcrum::testing {
namespace {

int missed_targets = 0;

std::string beside_target(double figure, const char* unit, const char* side, double target, bool is_met) {
    missed_targets += is_met ? 0 : 1;
    return fmt::format("{:.4g}{} [at {} {:.4g}: {}]", figure, unit, side, target, is_met ? "met" : "MISSED");
}

}  // namespace

std::string at_most(double figure, double target, const char* unit) {
    return beside_target(figure, unit, "most", target, figure <= target);
}

std::string at_least(double figure, double target, const char* unit) {
    return beside_target(figure, unit, "least", target, figure >= target);
}

Path program_of(int functions) {
    constexpr int copies = 25;
    std::string text = "static volatile long sink;\nstatic long f0(long x) { return sink + x; }\n";
    for (int i = 1; i < functions / copies; ++i) {
        text += fmt::format(
            "static __attribute__((used)) long f{}(long x) {{ for (long i = 0; i < x; ++i) sink += i * {}; ", i, i);
        if (i % 10 == 0)
            text +=
                "switch (x) { case 1: sink++; case 2: sink *= 3; break; case 3: sink--; case 4: return 7; case 5: sink "
                "^= 9; } ";
        text += fmt::format("return x > {} ? f{}(x - 1) + sink : x; }}\n", i, i / 2);
    }
    write_file(scratch() / "part.c", text);
    write_file(scratch() / "wide.c", "int main(void) { return 0; }\n");
    must({"gcc", "-O2", "-g", "-fno-inline", "-c", "part.c"});
    must(Words{"gcc", "wide.c", "-o", "wide"} + Words(copies, "part.o"));
    return scratch() / "wide";
}

double median_slowdown(const std::function<double()>& alone, const std::function<double()>& profiled, size_t runs) {
    std::vector<double> slowdowns(runs);
    double before = alone();
    for (double& slowdown : slowdowns) {
        const double seconds = profiled();
        const double after = alone();
        slowdown = 100 * (2 * seconds / (std::exchange(before, after) + after) - 1);
    }
    return median(slowdowns);
}

double slowdown_by(const Words& profiler, const Words& command, size_t runs) {
    return median_slowdown([&] { return run(command).seconds; }, [&] { return run(profiler + command).seconds; }, runs);
}

double peak_megabytes(const Command& command) {
    const std::string status = contents(fmt::format("/proc/{}/status", command.pid()));
    const size_t at = status.find("VmHWM:");
    return at != std::string::npos ? std::stod(status.substr(at + 6)) / 1024 : 0;
}

double peak_megabytes_until_end(const Command& command) {
    double peak = 0;
    const auto has_ended = [&] {
        const double seen = peak_megabytes(command);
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
    static_cast<void>(setvbuf(stdout, nullptr, _IOLBF, 0));
    const std::vector<std::pair<std::string, void (*)()>> parts = {{"overhead", overhead},
                                                                   {"launch", launch},
                                                                   {"accuracy", accuracy},
                                                                   {"shapes", shapes},
                                                                   {"real_programs", real_programs},
                                                                   {"no_effect", no_effect},
                                                                   {"latency", latency},
                                                                   {"baseline_cost", baseline_cost},
                                                                   {"explain_accuracy", explain_accuracy},
                                                                   {"explain_cost", explain_cost},
                                                                   {"explain_scale", explain_scale},
                                                                   {"languages", languages},
                                                                   {"attaching", attaching},
                                                                   {"attach_pause", attach_pause},
                                                                   {"attached_programs", attached_programs},
                                                                   {"stakes", stakes},
                                                                   {"heap_cost", heap_cost},
                                                                   {"large_program", large_program},
                                                                   {"long_run", long_run},
                                                                   {"call_cost", call_cost},
                                                                   {"patching", patching},
                                                                   {"trace_overhead", trace_overhead},
                                                                   {"trace_report", trace_report_cost},
                                                                   {"viewing", viewing},
                                                                   {"viewing_what_ifs", viewing_what_ifs},
                                                                   {"viewing_ranks", viewing_ranks},
                                                                   {"coverage_cost", coverage_cost},
                                                                   {"coverage_agreement", coverage_agreement},
                                                                   {"mpi_accuracy", mpi_accuracy},
                                                                   {"mpi_cost", mpi_cost},
                                                                   {"python_cost", python_cost},
                                                                   {"many_ranks", many_ranks},
                                                                   {"device_accuracy", device_accuracy},
                                                                   {"device_cost", device_cost},
                                                                   {"soak", soaking},
                                                                   {"kills", killing}};
    const Words wanted(argv + 1, argv + argc);
    std::string names;
    for (const auto& [name, measure] : parts) names += " " + name;
    for (const std::string& name : wanted) {
        if (std::ranges::count(parts, name, [](const auto& part) { return part.first; }) == 0)
            throw std::runtime_error(fmt::format("There is no part named {}. These are:{}\n", name, names));
    }
    int broken_parts = 0;
    for (const auto& [name, measure] : parts) {
        if (!wanted.empty() && std::ranges::count(wanted, name) == 0) continue;
        fmt::print("\n== {}\n", name);
        try {
            measure();
        } catch (const std::exception& error) {
            ++broken_parts;
            fmt::print("This part did not finish: {}\n", error.what());
        }
    }
    fmt::print("\nTargets missed: {}. Parts that did not finish: {}.\n", missed_targets, broken_parts);
    return broken_parts != 0 ? 1 : 0;
} catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
}
