// `coz run` and `coz plot`.
#include "base/failure.h"
#include "base/files.h"
#include "compat/commands/commands.h"
#include "compat/results/results.h"
#include "present/json_report.h"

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
    Words arguments = {
        "causal", "-o",
        is_file ? std::filesystem::path(output).replace_extension(".fulcrum").string() : "coz-run.fulcrum", "--by",
        "line"};
    if (const Words scopes = settings.list("COZ_BINARY_SCOPE", "\t"); scopes != Words{"MAIN"}) {
        for (const std::string& scope : scopes)
            add_option(arguments, "--scope-module",
                       {pattern_of_scope(file_name(scope == "MAIN" ? call.command[0] : scope))});
    }
    for (const std::string& scope : settings.list("COZ_SOURCE_SCOPE", "\t")) {
        if (scope != "%") add_option(arguments, "--scope-file", {pattern_of_scope(scope)});
    }
    add_option(arguments, "--progress", settings.list("COZ_PROGRESS_POINTS", "\t"));
    add_option(arguments, "--line", settings.words("COZ_FIXED_LINE"));
    add_option(arguments, "--speedups", settings.words("COZ_FIXED_SPEEDUP"));
    if (settings.truth("COZ_END_TO_END"))
        call.warn(settings.origin_of("COZ_END_TO_END") +
                  " has no equivalent in one run, and is ignored. `fulcrum causal --runs 20` measures whole runs.");

    return call.record(arguments, [&](const analysis::Request& /*request*/, const analysis::Profile& profile) {
        const std::string path =
            FileNames{.id = call.rank && call.rank->record.rank != 0 ? call.own_id() : ""}.path_at(output);
        save_coz_profile(profile, path, as_json, false);
        call.say("wrote " + path);
    });
}

int coz_plot_command(Invocation& call, const Words& words) {
    Settings& settings = call.settings;
    call.read_words(words, coz_plot_flags, "");
    settings.offer("--input", {std::filesystem::exists("profile.jsonl") || !std::filesystem::exists("profile.coz")
                                   ? "profile.jsonl"
                                   : "profile.coz"});
    const std::string input = settings.text("--input");
    const bool is_text = settings.truth("--text");
    Words arguments = {is_text ? "report" : "view", input};
    if (settings.truth("--no-browser") && !is_text) arguments.emplace_back("--no-open");
    if (!settings.has("--json")) return call.run(arguments);
    if (settings.text("--json").empty()) throw Failure("--json needs the name of a file.");
    save(settings.text("--json"), present::json_report(analysis::analyse({{input}})));
    if (is_text) return call.run(arguments);
    call.explain({"report", "--json", input});
    return 0;
}

}  // namespace fulcrum::compat
