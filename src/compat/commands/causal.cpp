// rocprof-sys-causal. Its groups of scopes and speed-ups become one pool, over as many runs as they would have taken.
#include <fmt/format.h>

#include <climits>
#include <regex>

#include "base/failure.h"
#include "base/files.h"
#include "compat/commands/commands.h"
#include "compat/results/results.h"

namespace fulcrum::compat {
namespace {

constexpr auto causal_flags = std::to_array<Flag>({
    {"-m --mode", "CAUSAL_MODE"},
    {"-b --backend", "CAUSAL_BACKEND"},
    {"-n --iterations"},
    {"-e --end-to-end", "CAUSAL_END_TO_END"},
    {"-w --wait", "CAUSAL_DELAY"},
    {"-d --duration", "CAUSAL_DURATION"},
    {"-o --output-name", "CAUSAL_FILE"},
    {"-r --reset", "CAUSAL_FILE_RESET"},
    {"-s --speedups", "CAUSAL_FIXED_SPEEDUP"},
    {"-B --binary-scope", "CAUSAL_BINARY_SCOPE"},
    {"-S --source-scope", "CAUSAL_SOURCE_SCOPE"},
    {"-F --function-scope", "CAUSAL_FUNCTION_SCOPE"},
    {"-BE --binary-exclude", "CAUSAL_BINARY_EXCLUDE"},
    {"-SE --source-exclude", "CAUSAL_SOURCE_EXCLUDE"},
    {"-FE --function-exclude", "CAUSAL_FUNCTION_EXCLUDE"},
    {"-l --launcher"},
    {"-g --generate-configs"},
    {"-c --config", "CONFIG_FILE"},
    {"--no-defaults"},
    {"--monochrome"},
    {"-v --verbose", "VERBOSE"},
});

// Each is N, FROM-TO or FROM-TO:STEP.
std::vector<unsigned> speedups_in(Settings& settings) {
    static const std::regex form(R"((\d{1,3})(?:-(\d{1,3})(?::([1-9]\d?))?)?)");
    std::vector<unsigned> all;
    for (const std::string& word : settings.list("CAUSAL_FIXED_SPEEDUP", " \t,;")) {
        std::smatch match;
        const auto part = [&](size_t index, unsigned otherwise) {
            return match[index].matched ? static_cast<unsigned>(std::stoi(match[index])) : otherwise;
        };
        if (word.size() > 16 || !std::regex_match(word, match, form) || part(2, part(1, 0)) > 100 ||
            part(2, 100) < part(1, 0))
            throw Failure("{} has {}. Write percentages up to 100, or ranges such as 20-50 and 0-40:10.",
                          settings.origin_of("CAUSAL_FIXED_SPEEDUP"), word);
        for (unsigned value = part(1, 0); value <= part(2, part(1, 0)); value += part(3, 5)) all.push_back(value);
    }
    return all;
}

class Scopes {
public:
    explicit Scopes(Invocation& call) : call_(call) {
        scope.modules = patterns_of("BINARY_SCOPE");
        if (call.settings.peek("CAUSAL_BINARY_SCOPE") == Words{"%MAIN%"}) scope.modules.clear();
        for (const std::string& pattern : patterns_of("SOURCE_SCOPE")) add_source(pattern);
        scope.functions = patterns_of("FUNCTION_SCOPE");
        scope.excluded_modules = patterns_of("BINARY_EXCLUDE");
        scope.excluded_files = patterns_of("SOURCE_EXCLUDE");
        scope.excluded_functions = patterns_of("FUNCTION_EXCLUDE");
    }

    CodePatterns scope;
    Words lines;
    double combinations = 1;

private:
    Words patterns_of(const std::string& kind) {
        combinations *= static_cast<double>(std::max<size_t>(call_.settings.peek("CAUSAL_" + kind).size(), 1));
        Words patterns = call_.settings.list("CAUSAL_" + kind, "\t;\"'");
        // Modules go by their file names.
        for (std::string& one : patterns)
            one = one == "%MAIN%"              ? "^" + quoted_pattern(file_name(call_.command[0])) + "$"
                  : kind.starts_with("BINARY") ? one.substr(one.rfind('/') + 1)
                                               : one;
        return patterns;
    }

    void add_source(const std::string& pattern) {
        static const std::regex with_lines(R"((?:\^|\.\*)*/?((?:[\w/.+ -]|\\[.+-])+):\(?(\d+(?:\|\d+)*)\)?\$?)");
        std::smatch match;
        if (pattern.size() < PATH_MAX && std::regex_match(pattern, match, with_lines)) {
            for (const std::string& line : split(match.str(2), "|"))
                lines.push_back(replaced(match.str(1), "\\", "") + ":" + line);
            return;
        }
        const size_t colon = pattern.find("(?:") == std::string::npos ? pattern.find(':') : std::string::npos;
        if (colon != std::string::npos)
            call_.warn(fmt::format("the lines in the source scope {} are no plain list, so the whole file is tried.",
                                   pattern));
        scope.files.push_back(pattern.substr(0, colon));
    }

    Invocation& call_;
};

}  // namespace

Translation translate_causal(Invocation& call) {
    Settings& settings = call.settings;
    FileNames names = call.file_names();
    // To a name with a subfolder, a prefix that does not end in a dash is a folder too.
    if (!settings.text("OUTPUT_PREFIX").ends_with("-") && names.prefix.ends_with("-")) names.prefix.back() = '/';
    const std::filesystem::path given = call.placeholders().fill(settings.text("CAUSAL_FILE"), settings);
    const std::string name =
        "causal/" +
        (given.extension() == ".coz" || given.extension() == ".json" ? given.stem() : given.filename()).string();
    Translation translation(call.host, "causal", call.recording_path(names, name));
    collect::CausalOptions& causal = translation.options.causal.value();

    const Scopes scopes(call);
    translation.set("--scope-", causal.scope, scopes.scope);
    translation.set("--line", causal.lines, scopes.lines);
    const bool by_line =
        settings.choice("CAUSAL_MODE", {"function", "func", "line"}) == "line" || !scopes.lines.empty();
    translation.set("--by", causal.by, by_line ? collect::Granularity::line : collect::Granularity::function,
                    by_line ? "line" : "function");
    if (settings.choice("CAUSAL_BACKEND", {"auto", "perf", "timer"}) == "timer")
        translation.set("--ticks", translation.options.ticks, wire::TickSource::timer, "timer");
    translation.set_delay(settings.number("CAUSAL_DELAY"));
    translation.set_duration(settings.number("CAUSAL_DURATION"));

    const std::vector<unsigned> speedups = speedups_in(settings);
    std::set pool(speedups.begin(), speedups.end());
    // Baselines are measured in any case.
    if (pool.size() > 1) pool.erase(0);
    translation.set_speedups({pool.begin(), pool.end()});
    const size_t groups =
        settings.truth("CAUSAL_END_TO_END") ? speedups.size() : settings.peek("CAUSAL_FIXED_SPEEDUP").size();
    const double runs = std::max(settings.number("--iterations"), 1.0) * scopes.combinations *
                        static_cast<double>(std::max<size_t>(groups, 1));
    if (runs > 1) translation.set_runs(runs);
    translation.set("--whole-runs", causal.whole_runs, runs > 1 && settings.truth("CAUSAL_END_TO_END"));
    if (runs <= 1 && settings.truth("CAUSAL_END_TO_END"))
        call.warn(settings.origin_of("CAUSAL_END_TO_END") +
                  " compares whole runs, so it has no effect on one. Ask for more with -n, such as -n 20.");
    causal.on_start = [&call, is_first = true]() mutable {
        if (std::exchange(is_first, false)) call.say("Starting causal experiment #1");
    };

    translation.finish = [&call, names, name,
                          resets = settings.truth("CAUSAL_FILE_RESET")](const analysis::Request& request) {
        const analysis::Profile profile = analysis::analyse(request);
        save_coz_profile(profile, names.path_of(name + ".coz"), false, resets);
        save_experiments(profile, call.product, names.path_of(name + ".json"), resets);
        for (const char* ending : {".json", ".coz"}) call.announce(names.path_of(name + ending));
    };
    return translation;
}

int causal_command(Invocation& call, const Words& words) {
    call.read_words(words, causal_flags);
    call.require_command();
    call.open_launcher();
    call.settings.offer("MODE", {"causal"});
    call.settings.words("--launcher");
    if (call.settings.truth("--monochrome")) setenv("NO_COLOR", "1", 0);
    call.read_variables();
    if (!call.settings.truth("--no-defaults")) {
        for (const char* name : {"TIME_OUTPUT", "USE_PID"}) call.settings.offer(name, {"off"});
    }
    call.read_config_files();
    return profile_program(call, Functions::none);
}

}  // namespace fulcrum::compat
