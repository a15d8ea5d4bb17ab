// Causal predictions for programs whose gains follow from how they are built.
#include <fmt/core.h>

#include <cmath>

#include "benchmark/parts.h"
#include "support/clusters.h"
#include "support/devices.h"

namespace fulcrum::testing {
namespace {

struct Shape {
    std::string title;
    Words options;
    Words program;
    std::string target;
    double gain;  // From halving the target.
};

std::vector<Shape> known_shapes() {
    const Path structures = build("structures.cpp");
    const Words by_line = {"--function", "^brief_longer$", "--by", "line"};
    const std::string uneven = construct_named("parallel", "uneven");
    std::vector<Shape> shapes = {
        {"a fifth of the run", {"--function", "^first$"}, {structures, "phases", "1000"}, "first", 10},
        {"without callees", {"--function", "^outer$"}, {structures, "nested", "2000"}, "outer", 50 * 0.1 / 2.1},
        {"with callees", {"--function", "^outer$", "--inclusive"}, {structures, "nested", "2000"}, "outer", 50},
        {"a region", {"--region", "guarded"}, {structures, "nested", "2000"}, "guarded", 50},
        {"brief rounds", {"--function", "^brief_longer$"}, {structures, "fine", "3000"}, "brief_longer", 100.0 / 3},
        {"brief rounds, by line", by_line, {structures, "fine", "3000"}, "brief_longer", 100.0 / 3},
        {"brief rounds that spin", by_line, {structures, "fine_spinning", "4000"}, "brief_longer", 100.0 / 3},
        {"OpenMP", {"--region", uneven, "--progress-region", uneven}, {teams("g++"), "regions", "100"}, uneven, 49},
        {"Kokkos", {"--region", "relax", "--progress-region", "step"}, {kokkos_kernels(), "800"}, "relax", 49},
        {"ROCTx", {"--region", "größer", "--progress-region", "round"}, {ranges_of_roctx(), "800"}, "größer", 49},
        {"Python", {"--region", "first"}, python_program(pythons()[0], {"rounds", "500"}), "first", 37.5},
        {"the example's hottest",
         {"--function", "^checksum$"},
         {build_folder() / "examples/log-digest", "5"},
         "checksum",
         0},
        {"frames by the clock", {"--function", "^serve$"}, {build("queue.cpp"), "frames", "1000", "4"}, "serve", 0}};
    for (const std::string wait : {"wait_asleep", "wait_in_poll", "wait_for_condition"}) {
        const Words program = {build("outside_waits.cpp"), wait, "700"};
        shapes.push_back({wait, {"--function", wait}, program, wait, 50});
        shapes.push_back({"work beside it", {"--function", "meanwhile"}, program, "meanwhile", 0});
    }
    return shapes;
}

}  // namespace

void shapes() {
    for (const Shape& shape : known_shapes()) {
        Report report = profile(Words{"causal", "--speedups", "50"} + shape.options, shape.program).report;
        std::erase_if(report.gains, [](const Gain& gain) { return gain.kind != "throughput"; });
        const Gain found = report.gain(shape.target);
        fmt::print("{:<24} built for {:5.1f}  predicted {:5.1f} ({:.1f} to {:.1f})  off by {}\n", shape.title,
                   shape.gain, found.gain, found.low, found.high, at_most(std::abs(found.gain - shape.gain), 5));
    }
}

}  // namespace fulcrum::testing
