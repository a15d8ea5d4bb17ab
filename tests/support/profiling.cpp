#include "support/profiling.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <map>
#include <sstream>

#include "base/failure.h"

namespace fulcrum::testing {
namespace {

using nlohmann::json;

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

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
                        item.value("wait_seconds", missing),
                        {}});
        for (const json& caller : item.value("callers", json::array())) {
            rows.back().callers.push_back(caller.at("name"));
            rows.back().total_under_callers += caller.at("total_seconds").get<double>();
        }
    }
    return rows;
}

template <class Item, class Test>
Item only(const std::vector<Item>& items, Test is_wanted, const std::string& what, const std::string& warnings) {
    if (const auto count = std::ranges::count_if(items, is_wanted); count != 1)
        throw Failure("the report has {} of {}. The warnings: {}", count, what, warnings);
    return *std::ranges::find_if(items, is_wanted);
}

// Suites and runs share their object files. A cached one names the folder of its first build, where split debug info
// would then be sought.
bool is_cached(const Path& source, const Words& compiler) {
    const auto bars = [](const std::string& flag) { return flag == "-c" || flag.starts_with("-gsplit"); };
    return !std::string_view(FULCRUM_CACHE).empty() && source.extension() == ".cpp" &&
           std::ranges::none_of(compiler, bars);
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
    Words flags = {"-o", folder / source.stem()};
    if (source.extension() == ".cpp") flags.emplace_back("-std=c++20");
    if (source.extension() != ".rs") flags = flags + Words{"-pthread", "-I", Path(FULCRUM_SOURCE_DIR) / "include"};
    const Words in_folder = {"env", "-C", folder};
    Path input = source;
    if (is_cached(source, compiler)) {
        flags[1] = input = "program.o";
        must(in_folder + Words{"CCACHE_DIR=" FULCRUM_CACHE, "CCACHE_NOHASHDIR=1", "ccache"} + compiler + flags +
             Words{"-c", source});
        flags[1] = folder / source.stem();
    }
    must(in_folder + compiler + Words{input} + flags + libraries);
    return binary = folder / source.stem();
}

Path build_steady(const std::string& program, const Words& compiler, const Words& libraries) {
    return build(program, compiler + Words{"-DSTEADY"}, libraries);
}

Path build_text(const std::string& file, const std::string& text, const Words& compiler, const Words& libraries,
                const Path& folder) {
    std::filesystem::create_directories(folder);
    write_file(folder / file, text);
    const Path binary = folder / Path(file).stem();
    must(Words{"env", "-C", folder} + compiler + Words{file, "-o", binary} + libraries);
    return binary;
}

int line_marked(const std::string& program, const std::string& mark) {
    std::istringstream text(contents(source_path(program)));
    int number = 1;
    for (std::string line; std::getline(text, line); ++number) {
        if (line.ends_with((program.ends_with(".py") ? "# " : "// ") + mark)) return number;
    }
    throw Failure("{} has no line marked {}", program, mark);
}

Path build_folder() { return FULCRUM_BUILD_DIR; }

Path cuda_headers() { return FULCRUM_CUDA_HEADERS; }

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

double Report::share_of_stacks(const std::string& name) const {
    double with_stack = 0;
    for (const Row& row : functions)
        with_stack += row.name == "[kernel]" || row.name == "[start-up]" ? row.total_under_callers : row.self;
    return function(name).total / with_stack;
}

bool Report::has_function(const std::string& name) const {
    return std::ranges::count(functions, name, &Row::name) != 0;
}

Row Report::function(const std::string& name) const {
    if (!has_function(name)) throw Failure("the report has no function {}. The warnings: {}", name, warnings);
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

Row Report::thread(const std::string& name) const {
    return only(
        threads, [&](const Row& row) { return row.name == name; }, "the thread " + name, warnings);
}

Point Report::point(const std::string& name) const {
    return only(
        points, [&](const Point& one) { return one.name == name; }, "the point " + name, warnings);
}

Gain Report::gain(const std::string& function, std::optional<int> speedup) const {
    const auto best = std::ranges::find_if(gains, [&](const Gain& one) { return one.function == function; });
    // A curve has several speed-ups, and a function may have several lines.
    const auto is_wanted = [&](const Gain& one) {
        return one.function == function && one.line == best->line && one.speedup == speedup.value_or(one.speedup);
    };
    return only(gains, is_wanted, "the gain of " + function, warnings);
}

Gain Report::gain_in(const std::string& point, const std::string& kind, const std::string& function,
                     std::optional<int> speedup) const {
    Report narrowed = {.warnings = warnings};
    std::ranges::copy_if(gains, std::back_inserter(narrowed.gains),
                         [&](const Gain& one) { return one.point == point && one.kind == kind; });
    return narrowed.gain(function, speedup);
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
            Gain& gain = result.gains.emplace_back(Gain{row.at("progress_point"), row.at("kind"), row.at("function"),
                                                        row.at("line"), point.at("speedup"), point.at("gain"),
                                                        point.at("low"), point.at("high"), point.at("experiments"),
                                                        row.at("by"), row.at("verdict"), row.at("timed_by") == "probes",
                                                        row.at("share_of_run"), row.at("processor_seconds")});
            for (const json& one : point.value("percentiles", json::array()))
                gain.percentiles.emplace_back(one.at("seconds"), one.at("predicted_seconds"));
        }
    }
    const auto or_missing = [](const json& value) { return value.is_null() ? missing : value.get<double>(); };
    for (const json& point : parsed.value("progress_points", json::array()))
        result.points.push_back({point.at("name"), point.at("visits"), or_missing(point.at("interval_seconds")),
                                 or_missing(point.at("latency_seconds"))});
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
