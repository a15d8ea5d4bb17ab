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

// Half the customers make the search half as long.
double gain_of_halved_billing() {
    const Path root = source_path("../..");
    const auto example_with = [&](const std::string& file, const std::string& change) {
        return build_text(file, must({"sed", "-E", change, root / "examples/log_digest.cpp"}),
                          {"g++", "-std=c++20", "-O2", "-g", "-I", root / "include"});
    };
    const Path whole = example_with("whole.cpp", "");
    const Path halved = example_with("halved.cpp", R"(s|(customer_count = [0-9]+)|\1 / 2|)");
    double before = 0;
    double after = 0;
    for (int turn = 0; turn < 5; ++turn) {
        before += std::stod(must({whole, "1"}));
        after += std::stod(must({halved, "1"}));
    }
    return 100 * (1 - before / after);
}

std::vector<Shape> known_shapes() {
    const Words example = {build_folder() / "examples/log-digest", "5"};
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
        {"the example's hottest", {"--function", "^checksum$"}, example, "checksum", 0},
        {"the example's billing",
         {"--function", "^bill_customers$"},
         example,
         "bill_customers",
         gain_of_halved_billing()},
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
        fmt::print("{:<24} true {:5.1f}  predicted {:5.1f} ({:.1f} to {:.1f})  off by {}\n", shape.title, shape.gain,
                   found.gain, found.low, found.high, at_most(std::abs(found.gain - shape.gain), 5));
    }
}

}  // namespace fulcrum::testing
