#include "support/stress.h"

#include <fmt/core.h>

#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

// 0 if it has none.
int first_child_of(int pid) {
    return static_cast<int>(
        std::strtol(contents(fmt::format("/proc/{0}/task/{0}/children", pid)).c_str(), nullptr, 10));
}

// Without the shared rings, whose pages are touched as time goes on and are bounded.
long own_kilobytes(int pid) {
    const std::string status = contents(fmt::format("/proc/{}/status", pid));
    const size_t at = status.find("RssAnon:");
    return at != std::string::npos ? std::stol(status.substr(at + 8)) : 0;
}

std::set<Path> shared_files() {
    std::set<Path> found;
    for (const char* folder : {"/dev/shm", "/tmp"}) {
        for (const auto& entry : std::filesystem::directory_iterator(folder)) {
            // Other tests may be running, each in a scratch folder.
            const std::string name = entry.path().filename();
            if (name.find("fulcrum") != std::string::npos && !name.starts_with("fulcrum-test-"))
                found.insert(entry.path());
        }
    }
    return found;
}

}  // namespace

const std::vector<Words>& stressed_modes() {
    static const std::vector<Words> modes = {
        {"sample"}, {"trace", "--function", "^step$", "--every-call"}, {"causal"}, {"coverage", "--counts"}};
    return modes;
}

Soaked soak(const Words& mode, int seconds, int threads) {
    const Path recording = fresh_path("soak.fulcrum");
    Command command(Words{fulcrum_path()} + mode +
                    Words{"-o", recording, "--", build("churn.cpp"), std::to_string(seconds), std::to_string(threads)});
    Soaked soaked;
    for (int fifth = 0; fifth < 5; ++fifth) {
        std::this_thread::sleep_for(std::chrono::milliseconds(seconds * 195));
        soaked.collector_memory.push_back(own_kilobytes(command.pid()));
        soaked.program_memory.push_back(own_kilobytes(first_child_of(command.pid())));
    }
    const Result result = command.finish();
    if (result.status != 0 || !result.out.starts_with("steps ")) throw std::runtime_error(result.out + result.err);
    soaked.steps = std::stol(result.out.substr(6));

    const Fields& all = soaked.report = fields_of(must({fulcrum_path(), "report", "--json", recording}));
    if (mode[0] == "sample") return soaked;
    soaked.counted = static_cast<long>(mode[0] == "causal" ? all.find("progress_points", "name", "step")["visits"]
                                                           : all.find("functions", "name", "step")["calls"]);
    return soaked;
}

Words kill_at_random(bool kills_fulcrum, int times) {
    const Path program = build("churn.cpp");
    const Path temporary = fresh_path("temporary");
    std::filesystem::create_directory(temporary);
    const std::set<Path> before = shared_files();
    std::mt19937 random(times);
    Words troubles;
    for (int i = 0; i < times; ++i) {
        const Words& mode = stressed_modes()[i % stressed_modes().size()];
        const Path recording = fresh_path("killed.fulcrum");
        Command command(Words{"env", "TMPDIR=" + temporary.string(), fulcrum_path()} + mode +
                        Words{"-o", recording, "--", program, kills_fulcrum ? "0.5" : "20", "16"});
        // From the moment of the exec, and as often in the first milliseconds as in the rest.
        int child = 0;
        eventually([&] {
            return contents(fmt::format("/proc/{}/comm", child = first_child_of(command.pid())))
                .starts_with(program.filename().string().substr(0, 15));
        });
        const auto moment = static_cast<long>(random() % (random() % 2 == 0 ? 20'000 : 400'000));
        std::this_thread::sleep_for(std::chrono::microseconds(moment));
        if (child != 0) kill(kills_fulcrum ? command.pid() : child, SIGKILL);

        const auto complain = [&](const std::string& what) {
            troubles.push_back(fmt::format("{} at {} us: {}", mode[0], moment, what));
        };
        if (kills_fulcrum && !command.wait_for_output("steps ")) complain("the program did not finish");
        const Result result = command.finish();
        if (result.out.find("a child ended") != std::string::npos) complain(result.out);
        if (!kills_fulcrum && result.status != 128 + SIGKILL) complain(result.err);
        if (const Result opened = run({fulcrum_path(), "report", recording}); opened.status != 0) complain(opened.err);
    }
    std::set<Path> after = shared_files();
    after.insert(std::filesystem::directory_iterator(temporary), {});
    for (const Path& path : after) {
        if (!before.contains(path)) troubles.push_back(path.string() + " was left behind");
    }
    return troubles;
}

}  // namespace fulcrum::testing
