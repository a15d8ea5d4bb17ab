// Whether a known split of time is found in each language, and what attaching costs.
#include "support/languages.h"

#include <fmt/core.h>

#include <cmath>
#include <csignal>
#include <random>
#include <thread>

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

void attaching() {
    const Path socket = fresh_path("redis.socket");
    const Command server({"redis-server", "--port", "0", "--unixsocket", socket, "--save", ""});
    eventually([&] { return std::filesystem::exists(socket); });
    const Command load({"redis-benchmark", "-s", socket, "-t", "get", "-c", "4", "-l", "-q"});
    const auto footprint = [&] {
        const Path folder = fmt::format("/proc/{}", server.pid());
        return fmt::format("{} mappings and {} descriptors", std::ranges::count(contents(folder / "maps"), '\n'),
                           std::ranges::distance(std::filesystem::directory_iterator(folder / "fd")));
    };
    const Words attach = {fulcrum_path(), "sample", "-o", "/dev/null", "--pid", std::to_string(server.pid()),
                          "--duration",   "0.03"};
    load.wait_for_output("GET");
    const std::string before = footprint();
    std::minstd_rand random(19);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    int failures = 0;
    for (int round = 0; round < 500; ++round) {
        Command attached(attach);
        if (round % 5 == 0) {
            std::this_thread::sleep_for(std::chrono::microseconds(random() % 40'000));
            kill(attached.pid(), SIGKILL);
        }
        failures += attached.finish().status != 0 && round % 5 != 0 ? 1 : 0;
    }
    const std::string statistics = must({"redis-cli", "-s", socket, "info", "stats"});
    fmt::print(
        "500 rounds on Redis under load, 100 of them killed: {} failed. It had {}, and has {}. The load {}, with {}.\n",
        at_most(failures, 0), before, footprint(), peak_megabytes(load) != 0 ? "goes on" : "HAS STOPPED",
        statistics.find("total_error_replies:0") != std::string::npos ? "no error" : "ERRORS");
}

}  // namespace fulcrum::testing
