#include "support/tracing.h"

#include <fmt/core.h>

#include <sstream>
#include <utility>

#include "benchmark/parts.h"

namespace fulcrum::testing {
namespace {

Words calling(long calls, int threads) {
    return {build("many_calls.cpp"), std::to_string(calls), std::to_string(threads)};
}

Path traced_calls(long calls) {
    Path recording = fresh_path("calls.fulcrum");
    must(Words{fulcrum_path(), "trace", "--every-call", "-o", recording, "--"} + calling(calls, 1));
    return recording;
}

}  // namespace

void call_cost() {
    constexpr long calls = 10'000'000;
    const Words ours = {
        fulcrum_path(), "trace", "--every-call", "--function", "^leaf$", "-o", scratch() / "cost.fulcrum", "--"};
    const Words theirs = {"uftrace", "record", "-d", scratch() / "uftrace", "-P", "leaf", "--no-libcall"};
    for (const int threads : {1, 2}) {
        std::map<std::string, std::vector<double>> costs;
        for (int round = 0; round < 9; ++round) {
            double alone = 0;
            std::istringstream(must(calling(calls, threads))) >> alone >> costs["clock"].emplace_back();
            std::filesystem::remove(scratch() / "cost.fulcrum");
            costs["ours"].push_back(std::stod(must(ours + calling(calls, threads))) - alone);
            costs["theirs"].push_back(std::stod(must(theirs + calling(calls, threads))) - alone);
        }
        const TraceReport report = trace_report({scratch() / "cost.fulcrum"});
        const double bytes = static_cast<double>(std::filesystem::file_size(scratch() / "cost.fulcrum")) /
                             static_cast<double>(calls * threads);
        const double theirs_each = median(costs["theirs"]);
        const double clocks = median(costs["clock"]);
        fmt::print(
            "{} threads: uftrace {:.0f} ns a call, two clock reads {:.0f}, fulcrum {}; {} a call, {:.0f} calls, {} "
            "lost\n",
            threads, theirs_each, clocks,
            at_most(median(costs["ours"]), std::min(1.5 * clocks, theirs_each / 4), " ns"), at_most(bytes, 3, " bytes"),
            report.function("leaf")["calls"], at_most(report["lost_events"], 0));
    }
}

void patching() {
    const std::string compiler = must({"g++", "-print-prog-name=cc1plus"});
    const std::vector<std::pair<std::string, Words>> modules = {
        {"^fulcrum$", {fulcrum_path(), "--version"}},
        {"python", {"/usr/bin/python3", "-V"}},
        {"libsqlite3", {"sqlite3", "-version"}},
        {"libstdc", {fulcrum_path(), "--version"}},
        {"wide", {program_of(50'000)}},
        {"cc1plus", {compiler.substr(0, compiler.size() - 1), "/dev/null", "-o", "/dev/null"}}};
    for (const auto& [module, command] : modules) {
        std::istringstream lines(must({fulcrum_path(), "trace", "--list", "--module", module, "--", command[0]}));
        double all = 0;
        double large = 0;
        double traced = 0;
        for (std::string line; std::getline(lines, line);) {
            if (!line.starts_with("  ")) continue;
            const bool is_large = std::stoi(line.substr(9)) >= 32;
            ++all;
            large += is_large ? 1 : 0;
            traced += is_large && line.starts_with("  traced") ? 1 : 0;
        }
        std::vector<double> added(5);
        for (double& time : added)
            time = run(recording_with({"trace", "--module", module}) + command).seconds - run(command).seconds;
        fmt::print("{:<12} {:.0f} functions, {} of those of 32 bytes traced; the start is later by {}\n", module, all,
                   at_least(100 * traced / large, 99, "%"), at_most(median(added), 2, " s"));
    }
}

void trace_overhead() {
    const std::string query =
        "create table t(a integer primary key, b text, c real); with recursive n(i) as (select 1 union all select i + "
        "1 from n where i < 1000000) "
        "insert into t select i, printf('%08x', i * 2654435761 % 4294967296), i * 0.37 from n; create index k on t(b);"
        "select substr(b, 1, 2), count(*), avg(c) from t group by 1 order by 2 limit 3; select count(*) from t x join "
        "t y on x.b = y.b;"
        "update t set c = c + 1 where a % 3 = 0; delete from t where a % 7 = 0; select sum(c) from t where b like "
        "'%a%'";
    for (const auto& [module, command] : std::vector<std::pair<std::string, Words>>{
             {"libsqlite3", {"sqlite3", ":memory:", query}},
             {"^fulcrum$", {fulcrum_path(), "report", traced_calls(100'000'000)}}}) {
        const Words traced = {fulcrum_path(), "trace", "--module", module, "-o", fresh_path("run.fulcrum"), "--"};
        fmt::print("{:<12} takes {:.1f} s, and traced is slower by {}\n", module, run(command).seconds,
                   at_most(slowdown_by(traced, command, 11), 15, "%"));
    }
}

void trace_report_cost() {
    const auto measure = [](const std::string& what, const Path& recording) {
        Command report({fulcrum_path(), "report", recording});
        const double peak = peak_megabytes_until_end(report);
        const double seconds = report.finish().seconds;
        const double calls = trace_report({recording})["calls"];
        fmt::print("{}: {} and {} for {:.0f} calls\n", what, at_most(seconds, 5 * calls / 1e8, " s"),
                   at_most(peak, 500, " MB"), calls);
        std::filesystem::remove(recording);
    };
    for (const long calls : {100'000'000L, 1'000'000'000L}) measure("one function", traced_calls(calls));
    const Path recording = fresh_path("python.fulcrum");
    must(
        {fulcrum_path(), "trace", "--every-call", "--python", "off", "-o", recording, "--", "/usr/bin/python3", "-c",
         "import json, re\nfor i in range(250000): re.sub('[0-9]+', 'n', json.dumps({'a': [i, str(i)], 'b': i / 3}))"});
    measure("python3", recording);
}

}  // namespace fulcrum::testing
