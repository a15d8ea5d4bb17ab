#include "cli/reading.h"

#include <filesystem>

#include "base/failure.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "present/export/export.h"
#include "present/formats/csv.h"
#include "present/formats/json.h"
#include "present/formats/status_line.h"
#include "present/formats/text.h"
#include "present/report/format.h"
#include "present/sections/annotation.h"
#include "present/sections/coverage.h"
#include "present/web/pages.h"
#include "recording/reader.h"

namespace fulcrum::cli {
namespace {

void show_progress(analysis::Request& request, present::StatusLine& status, const char* work) {
    request.advanced = [&status, work](double share) { status.show(fmt::format("{}, {:.0f}%", work, 100 * share)); };
}

void repeat_warnings(const analysis::Profile& profile) {
    for (const std::string& warning : profile.warnings) say("warning: " + warning);
}

bool is_covered_enough(const analysis::CodeCoverage& coverage, double least) {
    const analysis::Share& share = coverage.headline();
    if (share.total == 0) {
        say("the check fails, since nothing was covered.");
        return false;
    }
    if (100 * static_cast<double>(share.covered) >= least * static_cast<double>(share.total) - 1e-6) return true;
    say(fmt::format("{} of the {} ran, which is under the limit of {}%.", present::format_percent(share),
                    coverage.shares.lines.total != 0 ? "lines" : "functions", least));
    return false;
}

int print_report(const ReportOptions& options, const analysis::Profile& profile) {
    const present::Report report = present::report_on(profile, options.top);
    if (options.csv) {
        repeat_warnings(profile);
        const std::string table = present::csv_text(report, options.table);
        if (table.empty()) say(fmt::format("the table {} has no rows.", options.table));
        return print(table);
    }
    return print(options.json ? present::json_text(report)
                              : present::text_of(report, present::Screen::of(STDOUT_FILENO)));
}

}  // namespace

analysis::Profile analyse(analysis::Request request) {
    present::StatusLine status;
    show_progress(request, status, "analysing");
    return analysis::analyse(request);
}

int run(const ReportOptions& options) {
    const analysis::Profile profile =
        cli::analyse({.paths = options.paths, .filter = options.filter, .questions = options.questions});
    if (options.fail_under && !profile.coverage)
        throw Failure("--fail-under is about coverage, and this is a {} recording. Record with `fulcrum coverage`.",
                      profile.mode);
    const int status = print_report(options, profile);
    return options.fail_under && !is_covered_enough(*profile.coverage, *options.fail_under) ? failed : status;
}

int run(const AnnotateOptions& options) {
    const analysis::Profile profile =
        cli::analyse({.paths = options.paths, .filter = options.filter, .annotated = options.function});
    const present::Screen screen = present::Screen::of(STDOUT_FILENO);
    const present::Report report = present::annotation_of(profile, screen.unicode);
    return print(options.json ? present::json_text(report) : present::text_of(report, screen));
}

int run(const ViewOptions& options) {
    analysis::Request request = {options.paths, options.filter};
    Output output(options.output.empty() ? page_named_after(options.paths[0])
                                         : not_an_input(options.output, options.paths));
    {
        present::StatusLine status;
        show_progress(request, status, "writing");
        present::write_page(request, output);
    }
    finish_page(output, options.opens);
    return 0;
}

int run(const ExportOptions& options) {
    static const std::map<std::string, analysis::Profile (*)(const present::Export&)> writers = {
        {"cobertura", present::export_cobertura}, {"coz", present::export_coz},
        {"lcov", present::export_lcov},           {"folded", present::export_folded},
        {"perfetto", present::export_perfetto},   {"pprof", present::export_pprof},
        {"rocpd", present::export_rocpd},         {"speedscope", present::export_speedscope},
        {"sqlite", present::export_sqlite}};
    const bool is_text = options.format != "perfetto" && options.format != "pprof" && options.format != "sqlite" &&
                         options.format != "rocpd";
    if (options.output == "-" && !is_text && isatty(STDOUT_FILENO) != 0)
        throw Failure("{} is not text. Name a file with -o, or use a pipe.", options.format);
    Output output(not_an_input(options.output, options.paths));
    analysis::Request request = {options.paths, options.filter};
    request.call_tree = request.findings = options.format == "sqlite";
    std::optional<present::StatusLine> status(std::in_place);
    show_progress(request, *status, "writing");
    const analysis::Profile profile = writers.at(options.format)({request, options.time, output});
    status.reset();
    repeat_warnings(profile);
    output.finish();
    return 0;
}

int run(const MergeOptions& options) {
    analysis::Request request = {options.paths};
    std::string kept_as;
    {
        present::StatusLine status;
        show_progress(request, status, "merging");
        kept_as = analysis::merge(request, options.output);
    }
    if (!kept_as.empty()) say("the earlier " + options.output + " is now " + kept_as);
    return 0;
}

}  // namespace fulcrum::cli
