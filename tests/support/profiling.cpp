#include "support/profiling.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <map>
#include <sstream>

#include "base/failure.h"

namespace fulcrum::testing {
namespace {

using nlohmann::json;

std::vector<Row> rows_of(const json& list) {
    std::vector<Row> rows;
    for (const json& item : list) {
        rows.push_back({item.value("name", ""),
                        item.value("module", ""),
                        item.value("file", ""),
                        item.value("process", ""),
                        item.value("line", 0),
                        item.at("self_seconds"),
                        item.at("total_seconds"),
                        item.value("wait_seconds", 0.0),
                        {}});
        for (const json& caller : item.value("callers", json::array()))
            rows.back().callers.push_back(caller.at("name"));
    }
    return rows;
}

}  // namespace

const Path& fulcrum_path() {
    static const Path path = Path(FULCRUM_BUILD_DIR) / "bin/fulcrum";
    return path;
}

Path source_path(const std::string& program) { return Path(FULCRUM_SOURCE_DIR) / "tests/programs" / program; }

Path build(const std::string& program, const Words& compiler, const Words& libraries) {
    static std::map<Words, Path> built;
    Path& binary = built[compiler + Words{program} + libraries];
    if (!binary.empty()) return binary;
    const Path folder = fresh_path("build");
    std::filesystem::create_directory(folder);
    const Path source = source_path(program);
    Words flags = {source, "-o", folder / source.stem()};
    if (source.extension() == ".cpp") flags.emplace_back("-std=c++20");
    if (source.extension() != ".rs") flags = flags + Words{"-pthread", "-I", Path(FULCRUM_SOURCE_DIR) / "include"};
    must(Words{"env", "-C", folder} + compiler + flags + libraries);
    return binary = folder / source.stem();
}

int line_marked(const std::string& program, const std::string& mark) {
    std::istringstream text(contents(source_path(program)));
    int number = 1;
    for (std::string line; std::getline(text, line); ++number) {
        if (line.ends_with("// " + mark)) return number;
    }
    throw Failure("{} has no line marked {}", program, mark);
}

Path build_folder() { return FULCRUM_BUILD_DIR; }

Path install(const std::string& folder_name) {
    const Path first = fresh_path("prefix");
    // The folder's own script, since `cmake --install` would also write a manifest into the build tree.
    for (const char* component : {"main", "compat"})
        must({FULCRUM_CMAKE, "-DCMAKE_INSTALL_PREFIX=" + first.string(),
              std::string("-DCMAKE_INSTALL_COMPONENT=") + component, "-P", build_folder() / "src/cmake_install.cmake"});
    const Path moved = fresh_path(folder_name);
    std::filesystem::rename(first, moved);
    return moved / "bin/fulcrum";
}

Words as_ordinary_user() {
    return geteuid() == 0 ? Words{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"} : Words{"env"};
}

Words without_perf() { return {build("refuse_perf.cpp")}; }

bool perf_is_allowed() { return must({fulcrum_path(), "doctor"}).find("timers only") == std::string::npos; }

double Report::processor_time() const {
    double sum = 0;
    for (const Row& row : functions) sum += row.self;
    return sum;
}

Row Report::function(const std::string& name) const {
    Row sum;
    for (const Row& row : functions) {
        if (row.name != name) continue;
        if (sum.name.empty()) {
            sum = row;
        } else {
            sum.self += row.self, sum.total += row.total, sum.wait += row.wait;
        }
    }
    return sum;
}

Gain Report::gain(const std::string& function, int speedup) const {
    for (const Gain& found : gains) {
        if (found.function == function && found.speedup == speedup) return found;
    }
    return {};
}

Gain Report::gain_in(const std::string& point, const std::string& kind, const std::string& function) const {
    for (const Gain& found : gains) {
        if (found.point == point && found.kind == kind && found.function == function && found.speedup == 50)
            return found;
    }
    throw Failure("no {} gain of {} for {}. The warnings: {}", kind, function, point, warnings);
}

Report report(const Words& recordings) {
    const json parsed = json::parse(must(Words{fulcrum_path(), "report", "--json"} + recordings));
    Report result = {parsed.at("mode"),    parsed.at("command"),  std::nullopt,
                     parsed.at("seconds"), parsed.at("complete"), parsed.at("lost_events")};
    if (!parsed.at("exit").is_null()) result.exit = parsed.at("exit").get<int>();
    for (const json& warning : parsed.at("warnings")) result.warnings += warning.get<std::string>() + "\n";
    result.functions = rows_of(parsed.at("functions"));
    result.lines = rows_of(parsed.value("lines", json::array()));
    result.threads = rows_of(parsed.at("threads"));
    for (const json& row : parsed.value("causal", json::array())) {
        for (const json& point : row.at("curve")) {
            Gain& gain = result.gains.emplace_back(
                Gain{row.at("progress_point"), row.at("kind"), row.at("function"), row.at("line"), point.at("speedup"),
                     point.at("gain"), point.at("low"), point.at("high"), point.at("experiments"), row.at("by"),
                     row.at("verdict"), row.at("timed_by") == "probes", row.at("share_of_run")});
            for (const json& one : point.value("percentiles", json::array()))
                gain.percentiles.emplace_back(one.at("seconds"), one.at("predicted_seconds"));
        }
    }
    const auto or_zero = [](const json& value) { return value.is_null() ? 0 : value.get<double>(); };
    for (const json& point : parsed.value("progress_points", json::array()))
        result.points.push_back({point.at("name"), point.at("visits"), or_zero(point.at("interval_seconds")),
                                 or_zero(point.at("latency_seconds"))});
    for (const json& one : parsed.value("suggested_points", json::array()))
        result.suggested.push_back(one.at("function"));
    return result;
}

Profiled profile(const Words& mode, const Words& program, const Words& launcher) {
    const Path recording = fresh_path("run.fulcrum");
    const Result result =
        run((launcher.empty() ? Words{fulcrum_path()} : launcher) + mode + Words{"-o", recording, "--"} + program);
    if (!std::filesystem::exists(recording)) throw Failure("no recording; status {}: {}", result.status, result.err);
    return {result, recording, report({recording})};
}

}  // namespace fulcrum::testing
