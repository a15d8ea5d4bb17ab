// `coz run` and `coz plot`.
#include <cmath>
#include <regex>

#include "analysis/coz/coz_import.h"
#include "analysis/reader/catalog.h"
#include "base/failure.h"
#include "base/files.h"
#include "compat/commands/commands.h"
#include "compat/results/results.h"
#include "present/formats/json.h"
#include "recording/file_names.h"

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
    for (const std::string& word : split(settings.text("COZ_FIXED_SPEEDUP"), " ,")) {
        const double percent = number_in(word).value_or(-1);
        if (percent < 0 || percent > 100 || percent != std::floor(percent))
            throw Failure("{} is {}. Give a whole percentage from 0 to 100.", settings.origin_of("COZ_FIXED_SPEEDUP"),
                          word);
        percents.push_back(static_cast<unsigned>(percent));
    }
    return percents;
}

// A profile of Coz's holds less than the recordings that it was written from. So if all of those are beside it, they
// are plotted in its place, and the plot agrees with the runs' own reports.
Words sources_of(const std::string& input) {
    const std::filesystem::path first = std::filesystem::path(input).replace_extension(".fulcrum");
    if (first == input || !std::filesystem::exists(first) || !analysis::is_coz_profile(input)) return {input};
    static const std::regex startup(R"((?:startup\ttime=|\{"type":"startup","time":)(\d+)\}?)");
    std::set<std::string> runs;
    const std::string text = read_text(input, analysis::largest_coz_file);
    for (const std::string_view line : lines_of(text)) {
        if (line.substr(0, 20).find("startup") == std::string_view::npos) continue;
        std::cmatch match;
        if (line.size() > 100 || !std::regex_match(line.begin(), line.end(), match, startup)) return {input};
        runs.insert(match.str(1));
    }
    Words found;
    for (unsigned number = 0; !runs.empty(); ++number) {
        const std::string path = number == 0 ? first.string() : recording::numbered(first, number);
        try {
            recording::Reader reader(analysis::locate_recordings({path}).at(0));
            if (runs.erase(std::to_string(analysis::Catalog(reader).start.realtime)) != 0) found.push_back(path);
        } catch (const Failure&) {
            return {input};
        }
    }
    return found.empty() ? Words{input} : found;
}

}  // namespace

int coz_run_command(Invocation& call, const Words& words) {
    Settings& settings = call.settings;
    call.repeats = Repeats::last;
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
    translation.set("--line", causal.lines, split(settings.text("COZ_FIXED_LINE"), ""));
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
    call.repeats = Repeats::last;
    call.read_words(words, coz_plot_flags, "");
    settings.offer("--input", {std::filesystem::exists("profile.jsonl") || !std::filesystem::exists("profile.coz")
                                   ? "profile.jsonl"
                                   : "profile.coz"});
    const Words inputs = sources_of(settings.text("--input"));
    const auto explain = [&](Words command) {
        command.insert(command.end(), inputs.begin(), inputs.end());
        call.explain(command);
    };
    const bool is_text = settings.truth("--text");
    const bool may_open = !settings.truth("--no-browser");
    const bool writes_json = settings.has("--json");
    if (writes_json) {
        if (settings.text("--json").empty()) throw Failure("--json needs the name of a file.");
        save(settings.text("--json"), present::json_text(present::report_on(analysis::analyse({inputs}))));
    }
    if (is_text) {
        explain({"report"});
        return call.host.report(inputs);
    }
    if (writes_json) {
        explain({"report", "--json"});
        return 0;
    }
    explain(may_open ? Words{"view"} : Words{"view", "--no-open"});
    return call.host.view(inputs, may_open);
}

}  // namespace fulcrum::compat
