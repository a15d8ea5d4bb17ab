// `coz run` and `coz plot`.
#include <cmath>

#include "base/failure.h"
#include "base/files.h"
#include "compat/commands/commands.h"
#include "compat/results/results.h"
#include "present/formats/json.h"

namespace fulcrum::compat {
namespace {

constexpr auto coz_run_flags = std::to_array<Flag>({
    {"-b --binary-scope", "COZ_BINARY_SCOPE"},
    {"-s --source-scope", "COZ_SOURCE_SCOPE"},
    {"-p --progress", "COZ_PROGRESS_POINTS"},
    {"-o --output", "COZ_OUTPUT"},
    {"--fixed-line", "COZ_FIXED_LINE"},
    {"--fixed-speedup", "COZ_FIXED_SPEEDUP"},
    {"--legacy-format"},
    {"--end-to-end", "COZ_END_TO_END"},
    {"-v --verbose", "COZ_VERBOSE"},
});

constexpr auto coz_plot_flags = std::to_array<Flag>(
    {{"-i --input"}, {"-t --text"}, {"-j --json"}, {"--no-browser"}, {"-p --port"}, {"-v --verbose"}});

// Coz matches a whole path, with % for any text.
std::string pattern_of_scope(const std::string& scope) {
    return "^" + replaced(quoted_pattern(scope), "%", ".*") + "$";
}

CodePatterns scope_of(Invocation& call) {
    CodePatterns patterns;
    if (const Words scopes = call.settings.list("COZ_BINARY_SCOPE", "\t"); scopes != Words{"MAIN"}) {
        for (const std::string& scope : scopes)
            patterns.modules.push_back(pattern_of_scope(file_name(scope == "MAIN" ? call.command[0] : scope)));
    }
    for (const std::string& scope : call.settings.list("COZ_SOURCE_SCOPE", "\t")) {
        if (scope != "%") patterns.files.push_back(pattern_of_scope(scope));
    }
    return patterns;
}

std::vector<unsigned> fixed_speedups(Settings& settings) {
    std::vector<unsigned> percents;
    for (const std::string& word : settings.list("COZ_FIXED_SPEEDUP", ",")) {
        const double percent = number_in(word).value_or(-1);
        if (percent < 0 || percent > 100 || percent != std::floor(percent))
            throw Failure("{} is {}. Give a whole percentage from 0 to 100.", settings.origin_of("COZ_FIXED_SPEEDUP"),
                          word);
        percents.push_back(static_cast<unsigned>(percent));
    }
    return percents;
}

}  // namespace

int coz_run_command(Invocation& call, const Words& words) {
    Settings& settings = call.settings;
    call.read_words(words, coz_run_flags, "---");
    call.require_command();
    call.read_variables("COZ_");
    settings.offer("COZ_OUTPUT", {"profile.jsonl"});
    const std::filesystem::path output = settings.text("COZ_OUTPUT");
    const bool is_legacy = settings.choice("COZ_OUTPUT_FORMAT", {"json", "legacy"}) == "legacy";
    const bool as_json = !settings.truth("--legacy-format") && !is_legacy && output.extension() != ".coz";

    const bool is_file = !std::filesystem::is_other(output) && output.extension() != ".fulcrum";
    Translation translation(
        call.host, "causal",
        is_file ? std::filesystem::path(output).replace_extension(".fulcrum").string() : "coz-run.fulcrum");
    collect::CausalOptions& causal = translation.options.causal.value();
    translation.set("--by", causal.by, collect::Granularity::line, "line");
    translation.set("--scope-", causal.scope, scope_of(call));
    translation.set("--progress", causal.progress, settings.list("COZ_PROGRESS_POINTS", "\t"));
    translation.set("--line", causal.lines, settings.words("COZ_FIXED_LINE"));
    translation.set_speedups(fixed_speedups(settings));
    if (settings.truth("COZ_END_TO_END"))
        call.warn(settings.origin_of("COZ_END_TO_END") +
                  " has no equivalent in one run, and is ignored. `fulcrum causal --runs 20` measures whole runs.");

    translation.finish = [&](const analysis::Request& request) {
        const std::string path =
            FileNames{.id = call.rank && call.rank->record.rank != 0 ? call.own_id() : ""}.path_at(output);
        save_coz_profile(analysis::analyse(request), path, as_json, false);
        call.say("wrote " + path);
    };
    return call.record(translation);
}

int coz_plot_command(Invocation& call, const Words& words) {
    Settings& settings = call.settings;
    call.read_words(words, coz_plot_flags, "");
    settings.offer("--input", {std::filesystem::exists("profile.jsonl") || !std::filesystem::exists("profile.coz")
                                   ? "profile.jsonl"
                                   : "profile.coz"});
    const std::string input = settings.text("--input");
    const bool is_text = settings.truth("--text");
    const bool may_open = !settings.truth("--no-browser");
    const bool writes_json = settings.has("--json");
    if (writes_json) {
        if (settings.text("--json").empty()) throw Failure("--json needs the name of a file.");
        save(settings.text("--json"), present::json_text(present::report_on(analysis::analyse({{input}}))));
    }
    if (is_text) {
        call.explain({"report", input});
        return call.host.report(input);
    }
    if (writes_json) {
        call.explain({"report", "--json", input});
        return 0;
    }
    call.explain(may_open ? Words{"view", input} : Words{"view", input, "--no-open"});
    return call.host.view(input, may_open);
}

}  // namespace fulcrum::compat
