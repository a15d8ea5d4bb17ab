// Whether a known split of time is found in each language, and what sampling an attached Python costs.
#include "support/languages.h"

#include <fmt/core.h>

#include <chrono>
#include <cmath>

#include "benchmark/parts.h"

namespace fulcrum::testing {
namespace {

void print_split(const char* title, const Report& found, const Split& split) {
    const double whole = found.function(split.prefix + "spin").total;
    double worst = 0;
    fmt::print("{:<18}", title);
    for (const auto& [name, truth] : {std::pair("large", 60), {"medium", 30}, {"small", 10}}) {
        const double share = 100 * found.function(split.prefix + name).total / whole;
        worst = std::max(worst, std::abs(share - truth));
        fmt::print(" {:4.1f}", share);
    }
    fmt::print(", off by {}\n", at_most(worst, 3));
}

// From its first line to its end, with `attach` started in between.
double seconds_of_work(const Words& program, const Words& attach) {
    Command running(program);
    running.wait_for_output("ready");
    const auto began = std::chrono::steady_clock::now();
    std::optional<Command> watcher;
    if (!attach.empty()) watcher.emplace(attach + Words{"--pid", std::to_string(running.pid())});
    running.finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

}  // namespace

void languages() {
    for (const Split& split : {split_in_go(), split_in_java(), split_in_node(), split_in_python()}) {
        print_split(split.source.c_str(), profile({"sample"}, split.command + Words{"400"}).report, split);
        if (split.source != "split.js")
            print_split("  attached", sampled_by_pid(split.command + Words{"90000"}, "4"), split);
    }
    const Words program = split_in_python().command + Words{"100"};
    const auto slowdown = [&](const Words& attach) {
        return median_slowdown([&] { return seconds_of_work(program, {}); },
                               [&] { return seconds_of_work(program, attach); }, 7);
    };
    const double own = slowdown({fulcrum_path(), "sample", "-o", "/dev/null"});
    if (run({"sh", "-c", "command -v py-spy"}).status != 0)
        return fmt::print("Attached to Python: {:.1f}%, and py-spy is not installed\n", own);
    const Words spy = {"py-spy", "record", "--rate", "397", "--format", "raw", "-o", scratch() / "spied"};
    const double peer = slowdown(spy);
    fmt::print("Attached to Python: {}, py-spy {:.1f}%, and with --nonblocking {:.1f}%\n", at_most(own, peer, "%"),
               peer, slowdown(spy + Words{"--nonblocking"}));
}

}  // namespace fulcrum::testing
