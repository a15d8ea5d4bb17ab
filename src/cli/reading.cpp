#include "cli/reading.h"

#include <filesystem>

#include "base/failure.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "present/coverage/coverage_text.h"
#include "present/csv_report.h"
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

void repeat_warnings(const analysis::Profile& profile) {
    for (const std::string& warning : profile.warnings) say("warning: " + warning);
}

bool is_covered_enough(const analysis::CodeCoverage& coverage, double least) {
    const analysis::Share& share = coverage.headline();
    if (share.total == 0) return say("the check fails, since nothing was covered."), false;
    if (100 * static_cast<double>(share.covered) >= least * static_cast<double>(share.total) - 1e-6) return true;
    say(fmt::format("{} of the {} ran, which is under the limit of {}%.", present::format_percent(share),
                    coverage.shares.lines.total != 0 ? "lines" : "functions", least));
    return false;
}

int print_report(const ReportOptions& options, const analysis::Profile& profile) {
    if (options.csv) {
        repeat_warnings(profile);
        const std::string table = present::csv_report(profile, options.table);
        if (table.empty()) say(fmt::format("the table {} has no rows.", options.table));
        return print(table);
    }
    return print(options.json ? present::json_report(profile)
                              : present::text_report(profile, present::Screen::of(STDOUT_FILENO), options.top));
}

}  // namespace

analysis::Profile analyse(analysis::Request request) {
    present::StatusLine status;
    show_progress(request, status, "analysing");
    return analysis::analyse(request);
}

int run(const ReportOptions& options) {
    const analysis::Profile profile = cli::analyse({options.paths, options.filter});
    if (options.fail_under && !profile.coverage)
        throw Failure("--fail-under is about coverage, and this is a {} recording. Record with `fulcrum coverage`.",
                      profile.mode);
    const int status = print_report(options, profile);
    return options.fail_under && !is_covered_enough(*profile.coverage, *options.fail_under) ? failed : status;
}

int run(const ViewOptions& options) {
    analysis::Request request = {options.paths, options.filter, false};
    const analysis::Profile profile = cli::analyse(request);
    Output output(options.output.empty() ? page_named_after(options.paths[0])
                                         : not_an_input(options.output, options.paths));
    {
        present::StatusLine status;
        show_progress(request, status, "writing");
        profile.coverage ? present::write_coverage_page(profile, *profile.coverage, output)
                         : present::write_profile_page(request, profile, output);
    }
    finish_page(output, options.opens);
    return 0;
}

int run(const ExportOptions& options) {
    static const std::map<std::string, void (*)(const present::Export&)> writers = {
        {"cobertura", present::export_cobertura},
        {"coz", present::export_coz},
        {"lcov", present::export_lcov},
        {"folded", present::export_folded},
        {"perfetto", present::export_perfetto},
        {"pprof", present::export_pprof},
        {"speedscope", present::export_speedscope},
        {"sqlite", present::export_sqlite}};
    const bool is_coverage = options.format == "lcov" || options.format == "cobertura";
    const bool is_text =
        is_coverage || options.format == "folded" || options.format == "coz" || options.format == "speedscope";
    if (options.output == "-" && !is_text && isatty(STDOUT_FILENO) != 0)
        throw Failure("{} is not text. Name a file with -o, or use a pipe.", options.format);
    Output output(not_an_input(options.output, options.paths));
    analysis::Request request = {options.paths, options.filter, false};
    const analysis::Profile profile = cli::analyse(request);
    if (profile.coverage && !is_coverage)
        throw Failure("{} holds times, which coverage has none of. Use lcov or cobertura, or `fulcrum report --json`.",
                      options.format);
    if (profile.imported_experiments && options.format != "coz")
        throw Failure("{} holds stacks or events, which a profile of Coz's has none of. Use `fulcrum report --json`.",
                      options.format);
    repeat_warnings(profile);
    present::StatusLine status;
    show_progress(request, status, "writing");
    writers.at(options.format)({request, profile, options.time.value_or(usual_time(profile)), output});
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
