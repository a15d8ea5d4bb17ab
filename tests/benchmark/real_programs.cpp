// Causal predictions in real servers and pipelines, against really halving work that was added to them.
#include <fmt/core.h>
#include <netinet/in.h>

#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

#include "base/files.h"
#include "benchmark/parts.h"
#include "programs/added_work.h"

namespace fulcrum::testing {
namespace {

struct RealProgram {
    const char* title;
    const char* name;
    const char* call;
    double units;
    std::string script;  // Runs for $1 seconds. A server listens on port $2 of loopback.
};

std::string redis_with(int clients) {
    return fmt::format(R"(redis-server --bind 127.0.0.1 --port $2 --save '' --logfile /dev/null &
        until redis-cli -p $2 ping >/dev/null 2>&1; do sleep 0.05; done
        timeout $1 redis-benchmark -p $2 -c {} -t incr -n 1000000000 >/dev/null; kill $!; wait)",
                       clients);
}

std::vector<RealProgram> programs() {
    return {
        {"pigz on two threads", "pigz", "deflate", 1, "seq 999999999 | timeout $1 pigz -1 -p 2 >/dev/null || :"},
        {"A pipeline through gzip", "gzip", "write", 4, "seq 999999999 | timeout $1 gzip -1 | cksum"},
        {"SQLite committing to disk", "sqlite3", "fdatasync", 0.3,
         R"(rm -f log.db*; { echo 'pragma journal_mode=wal; create table log(at);'; yes 'insert into log values (1);'; } | timeout $1 sqlite3 log.db || :)"},
        {"Redis with one client", "redis-server", "write", 0.04, redis_with(1)},
        {"Redis with 32 clients", "redis-server", "write", 0.015, redis_with(32)},
        {"nginx with 8 connections", "nginx", "writev", 0.04,
         R"(echo "daemon off; master_process off; pid web.pid; events {}
                      http { access_log off; server { listen 127.0.0.1:$2; return 200 ok; } }" >web.conf
                /usr/sbin/nginx -e /dev/null -p . -c web.conf &
                sleep 0.3; wrk -t 1 -c 8 -d $1 http://127.0.0.1:$2/; kill $!; wait)"}};
}

std::string unused_port() {
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const Descriptor probe(socket(AF_INET, SOCK_STREAM, 0));
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (bind(probe.get(), any, size) != 0 || getsockname(probe.get(), any, &size) != 0)
        throw std::runtime_error("no port is free on loopback");
    return std::to_string(ntohs(address.sin_port));
}

Words command_of(const RealProgram& program, int seconds, const Words& settings = {}) {
    const Path library =
        build("added_work.cpp", {"g++", "-O2", "-g", "-shared", "-fPIC", fmt::format("-DCALL=\"{}\"", program.call)});
    return Words{"env", "LD_PRELOAD=" + library.string(), fmt::format("ADDED_TO={}", program.name),
                 fmt::format("ADDED_UNITS={}", program.units)} +
           settings + Words{"sh", "-c", program.script, "sh", std::to_string(seconds), unused_port()};
}

struct Flag {
    double seconds_per_call;
    double gain;
};

// One run takes turns with all of the work and half of it, so that both meet the same machine.
Flag truth_of(const RealProgram& program) {
    const Path counts = fresh_path("counts");
    write_file(counts, std::string(sizeof(Slices), '\0'));
    must(command_of(program, 10, {"ADDED_COUNTS=" + counts.string()}));
    Slices slices = {};
    std::memcpy(&slices, contents(counts).data(), sizeof slices);
    const auto calls = [&](size_t slice) { return static_cast<double>(slices.calls[slice % slices.calls.size()]); };
    std::vector<double> paces;
    std::vector<double> gains;
    for (size_t slice = 2; slice <= slices.calls.size(); slice += 2) {
        if (calls(slice - 1) == 0 || calls(slice + 2) == 0) continue;
        paces.push_back(Slices::seconds * (1 - Slices::warm_up) / calls(slice));
        gains.push_back(100 * (1 - calls(slice) / calls(slice + 1)));
    }
    if (gains.empty()) throw std::runtime_error(fmt::format("{} made no calls. Is it installed?", program.name));
    return {median(paces), median(gains)};
}

Words halving_added_work() {
    return {"causal", "--line", fmt::format("added_work.cpp:{}", line_marked("added_work.cpp", "added")), "--speedups",
            "50"};
}

}  // namespace

void attached_programs() {
    double worst = 0;
    for (const RealProgram& program : programs()) {
        const Flag truth = truth_of(program);
        Command running(command_of(program, 10));
        std::this_thread::sleep_for(std::chrono::seconds(1));
        const Path recording = fresh_path("attached.fulcrum");
        must(Words{fulcrum_path()} + halving_added_work() +
             Words{"-o", recording, "--pid", std::to_string(running.pid()), "--duration", "8"});
        running.finish();
        const Gain found = report({recording}).gain_in("call", "throughput", "added_work");
        worst = std::max(worst, std::abs(found.gain - truth.gain));
        const Gain launched =
            profile(halving_added_work(), command_of(program, 8)).report.gain_in("call", "throughput", "added_work");
        fmt::print("{:<26} real {:5.1f}  attached {:5.1f} ({:.1f} to {:.1f})  launched {:5.1f} ({:.1f} to {:.1f})\n",
                   program.title, truth.gain, found.gain, found.low, found.high, launched.gain, launched.low,
                   launched.high);
    }
    fmt::print("worst error {}\n", at_most(worst, 4));
}

void real_programs() {
    const Words options = halving_added_work();
    std::array<std::vector<double>, 2> errors;
    for (const RealProgram& program : programs()) {
        const Flag truth = truth_of(program);
        fmt::print("{:<26} {:6.0f} us  real {:5.1f}", program.title, 1e6 * truth.seconds_per_call, truth.gain);
        for (const size_t refuses_perf : {0, 1}) {
            const Words launcher = (refuses_perf != 0 ? without_perf() : Words()) + Words{fulcrum_path()};
            const Report report = profile(options, command_of(program, 8), launcher).report;
            const Gain found = report.gain_in("call", "throughput", "added_work");
            errors[refuses_perf].push_back(std::abs(found.gain - truth.gain));
            fmt::print("  {} {:5.1f} ({:.1f} to {:.1f}), baselines {}",
                       refuses_perf != 0 ? "without perf" : "predicted", found.gain, found.low, found.high,
                       at_most(100 * (report.points.at(0).interval / truth.seconds_per_call - 1), 5, "%"));
        }
        fmt::print("\n");
    }
    for (const auto& [all, mean, worst] : {std::tuple(errors[0], 3, 4), {errors[1], 4, 8}})
        fmt::print("mean error {}, worst {}\n",
                   at_most(std::reduce(all.begin(), all.end()) / static_cast<double>(all.size()), mean),
                   at_most(std::ranges::max(all), worst));
}

}  // namespace fulcrum::testing
