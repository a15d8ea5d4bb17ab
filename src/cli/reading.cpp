#include "cli/reading.h"

#include <filesystem>

#include "base/failure.h"
#include "cli/browser.h"
#include "cli/console.h"
#include "present/csv_report.h"
#include "present/diff_report.h"
#include "present/export/export.h"
#include "present/format.h"
#include "present/json_report.h"
#include "present/status_line.h"
#include "present/text_report.h"
#include "present/web/pages.h"
#include "recording/reader.h"

namespace fulcrum::cli {
namespace {

void show_progress(analysis::Request& request, present::StatusLine& status, const char* work) {
    request.advanced = [&status, work](double share) { status.show(fmt::format("{}, {:.0f}%", work, 100 * share)); };
}

// A slip of the hand must not cost a run.
const std::string& not_a_recording(const std::string& path) {
    if (recording::is_recording(path))
        throw Failure("{} is a recording, and would be lost. Name another file with -o.", path);
    return path;
}

std::string page_named_after(const std::string& recording) {
    std::string path = std::filesystem::path(recording).filename().replace_extension(".html");
    if (std::filesystem::exists(path) && !present::is_page(path))
        throw Failure("{} is not a page of fulcrum's, and would be lost. Name a file with -o.", path);
    return path;
}

void repeat_warnings(const analysis::Profile& profile) {
    for (const std::string& warning : profile.warnings) say("warning: " + warning);
}

void finish_page(Output& output, bool opens) {
    const bool is_file = !output.draft_path().empty();
    output.finish();
    if (!is_file) return;
    const std::string wrote =
        fmt::format("wrote {} ({})", output.path(), present::format_bytes(std::filesystem::file_size(output.path())));
    const std::string browser = opens ? browser_command() : "";
    say(wrote + (browser.empty() ? ". It opens in any browser, on any machine."
                 : start_browser(browser, output.path())
                     ? ", and asked the browser to open it."
                     : ", but could not start " + browser + ". Open it by hand, or set BROWSER."));
}

// A check that cannot see must not pass in silence.
bool has_regressed(analysis::Comparison& comparison, double limit) {
    const auto exceeds = [&](const analysis::Change& change) {
        return change.difference() > limit / 100 * static_cast<double>(change.before);
    };
    bool found = false;
    for (const auto& [title, change] : {std::pair(present::title_of(comparison.kind), comparison.time),
                                        std::pair("Elapsed time", comparison.elapsed)}) {
        if (!exceeds(change)) continue;
        found = found || change.is_real();
        const std::string text = fmt::format("{} went from {}, which is above the limit of {}%", title,
                                             present::format_change(change), limit);
        change.is_real()
            ? say(text + ".")
            : void(comparison.warnings.push_back(text + " but within the noise. Longer or more runs would tell."));
    }
    return found;
}

}  // namespace

analysis::Profile analyse(analysis::Request request) {
    present::StatusLine status;
    show_progress(request, status, "analysing");
    return analysis::analyse(request);
}

int run(const ReportOptions& options) {
    const analysis::Profile profile = cli::analyse({options.paths, options.filter});
    if (options.csv) {
        repeat_warnings(profile);
        const std::string table = present::csv_report(profile, options.table);
        if (table.empty()) say(fmt::format("the table {} has no rows.", options.table));
        return print(table);
    }
    return print(options.json ? present::json_report(profile)
                              : present::text_report(profile, present::Screen::of(STDOUT_FILENO), options.top));
}

int run(const ViewOptions& options) {
    analysis::Request request = {options.paths, options.filter, false};
    const analysis::Profile profile = cli::analyse(request);
    Output output(options.output.empty() ? page_named_after(options.paths[0]) : not_a_recording(options.output));
    {
        present::StatusLine status;
        show_progress(request, status, "writing");
        present::write_profile_page(request, profile, output);
    }
    finish_page(output, options.opens);
    return 0;
}

int run(const ExportOptions& options) {
    static const std::map<std::string, void (*)(const present::Export&)> writers = {
        {"coz", present::export_coz},
        {"folded", present::export_folded},
        {"perfetto", present::export_perfetto},
        {"pprof", present::export_pprof},
        {"speedscope", present::export_speedscope},
        {"sqlite", present::export_sqlite}};
    const bool is_text = options.format == "folded" || options.format == "coz" || options.format == "speedscope";
    if (options.output == "-" && !is_text && isatty(STDOUT_FILENO) != 0)
        throw Failure("{} is not text. Name a file with -o, or use a pipe.", options.format);
    Output output(not_a_recording(options.output));
    analysis::Request request = {options.paths, options.filter, false};
    const analysis::Profile profile = cli::analyse(request);
    repeat_warnings(profile);
    present::StatusLine status;
    show_progress(request, status, "writing");
    writers.at(options.format)({request, profile, options.time.value_or(usual_time(profile)), output});
    output.finish();
    return 0;
}

int run(const DiffOptions& options) {
    const analysis::Profile before = cli::analyse({{options.before}, options.filter});
    const analysis::Profile after = cli::analyse({{options.after}, options.filter});
    if (!options.time && usual_time(before) != usual_time(after))
        throw Failure(
            "{} is a {} recording and {} a {} one, and their times are of different kinds. Record both in one mode.",
            options.before, before.mode, options.after, after.mode);
    analysis::Comparison comparison = compare(before, after, options.time.value_or(usual_time(before)));
    if (options.filter.narrows())
        comparison.warnings.push_back("Only " + present::format_filter(options.filter) + " is compared.");
    if (before.exit_status != after.exit_status)
        comparison.warnings.emplace_back("The two runs ended differently, so they may not have done the same work.");
    const bool is_unfit = !before.complete || !after.complete || before.exit_status != after.exit_status;
    if (options.fail_above && is_unfit)
        say("the check fails, since a recording was cut short or the two runs ended differently.");
    const bool fails = options.fail_above && (has_regressed(comparison, *options.fail_above) || is_unfit);
    if (!options.output.empty()) {
        Output output(not_a_recording(options.output));
        present::write_diff_page(comparison, options.before, options.after, output);
        finish_page(output, options.opens);
    }
    if (options.output == "-") return fails ? failed : 0;
    present::Json json = present::diff_json(comparison);
    if (options.fail_above) json["failed"] = fails;
    const int status =
        print(options.json ? present::dump(json, 2) + "\n"
                           : present::diff_text(comparison, present::Screen::of(STDOUT_FILENO), options.top));
    return fails ? failed : status;
}

}  // namespace fulcrum::cli
