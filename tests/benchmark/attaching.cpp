// What attaching does to a program: how long it stops, and what hundreds of rounds leave behind.
#include <fmt/core.h>

#include <csignal>
#include <random>
#include <sstream>
#include <thread>

#include "benchmark/parts.h"
#include "support/service.h"

namespace fulcrum::testing {
namespace {

std::string footprint_of(int pid) {
    const Path folder = fmt::format("/proc/{}", pid);
    const std::string status = contents(folder / "status");
    return fmt::format(
        "{} mappings, {} descriptors, {} timers, {} KiB", std::ranges::count(contents(folder / "maps"), '\n'),
        std::ranges::distance(std::filesystem::directory_iterator(folder / "fd")),
        std::ranges::count(contents(folder / "timers"), '\n') / 4, std::stol(status.substr(status.find("VmRSS:") + 6)));
}

void rounds_on_redis(const Words& mode) {
    const Path socket = fresh_path("redis.socket");
    const Command server({"redis-server", "--port", "0", "--unixsocket", socket, "--save", ""});
    eventually([&] { return std::filesystem::exists(socket); });
    const Command load({"redis-benchmark", "-s", socket, "-t", "get", "-c", "4", "-l", "-q"});
    const Words attach = Words{fulcrum_path()} + mode +
                         Words{"-o", "/dev/null", "--pid", std::to_string(server.pid()), "--duration", "0.02"};
    load.wait_for_output("GET");
    const double usual = run(attach).seconds;
    std::minstd_rand random(19);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::string early;
    int failures = 0;
    for (int round = 0; round < 500; ++round) {
        Command attached(attach);
        if (round % 5 == 0) {
            std::this_thread::sleep_for(
                std::chrono::duration<double>(std::uniform_real_distribution(0.0, usual)(random)));
            kill(attached.pid(), SIGKILL);
        }
        const Result result = attached.finish();
        if (result.status != 0 && round % 5 != 0 && ++failures == 1) fmt::print("{}", result.err);
        if (round == 249) early = footprint_of(server.pid());
    }
    const std::string statistics = must({"redis-cli", "-s", socket, "info", "stats"});
    fmt::print(
        "{}: 500 rounds on Redis under load, 100 of them killed: {} failed. The load {}, with {}.\n  Halfway {}; at "
        "the end {}.\n",
        mode.front(), at_most(failures, 0), peak_megabytes(load) != 0 ? "goes on" : "HAS STOPPED",
        statistics.find("total_error_replies:0") != std::string::npos ? "no error" : "ERRORS", early,
        footprint_of(server.pid()));
}

}  // namespace

void attach_pause() {
    for (const char* mode : {"trace", "causal", "explain"}) {
        std::vector<double> longest;
        for (int round = 0; round < 9; ++round) {
            Service service({service_program(), "timed"});
            service.record({mode}, "0.01");
            std::istringstream pauses(service.end().substr(std::string("ready").size()));
            longest.push_back(0);
            for (double pause = 0; pauses >> pause;) longest.back() = std::max(longest.back(), pause);
        }
        fmt::print("{}: the longest pause of a program with 101 threads is {}, and at worst {:.1f}\n", mode,
                   at_most(median(longest), 20, " ms"), std::ranges::max(longest));
    }
}

void attaching() {
    for (const Words& mode : {Words{"sample"},
                              {"trace", "--function", "^processCommand$|^aeProcessEvents$|^readQuery", "--io"},
                              {"causal", "--progress", "processCommand"},
                              {"explain"}})
        rounds_on_redis(mode);
}

}  // namespace fulcrum::testing
