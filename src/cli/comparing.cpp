// `fulcrum diff`, of times or of coverage.
#include <fmt/format.h>
#include <unistd.h>

#include "base/failure.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/reading.h"
#include "present/formats/json.h"
#include "present/formats/text.h"
#include "present/report/format.h"
#include "present/sections/coverage.h"
#include "present/sections/diff.h"
#include "present/web/pages.h"

namespace fulcrum::cli {
namespace {

int print_as_asked(const present::Report& report, const DiffOptions& options) {
    return print(options.json ? present::json_text(report)
                              : present::text_of(report, present::Screen::of(STDOUT_FILENO)));
}

// A check that cannot see must not pass in silence.
bool has_regressed(analysis::Comparison& comparison, double limit, bool judges_elapsed) {
    const auto exceeds = [&](const analysis::Change& change) {
        return change.difference() > limit / 100 * static_cast<double>(change.before);
    };
    bool found = false;
    std::vector judged = {std::pair(present::title_of(comparison.kind), comparison.time)};
    if (judges_elapsed) judged.emplace_back("Elapsed time", comparison.elapsed);
    for (const auto& [title, change] : judged) {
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

int compare_coverage(const DiffOptions& options, const analysis::Profile& before, const analysis::Profile& after) {
    if (!before.coverage || !after.coverage)
        throw Failure("{} is a {} recording and {} a {} one. Record both in one mode.", options.before, before.mode,
                      options.after, after.mode);
    if (options.time || options.fail_above)
        throw Failure(
            "--time and --fail-above are about times, which coverage has none of. `fulcrum report --fail-under` checks "
            "coverage.");
    analysis::CoverageChange change = compare(*before.coverage, *after.coverage);
    for (const auto& [path, profile] : {std::pair(&options.before, &before), std::pair(&options.after, &after)}) {
        for (const std::string& warning : profile->warnings)
            change.warnings.push_back(fmt::format("In {}: {}", *path, warning));
    }
    if (!options.output.empty()) {
        Output output(not_an_input(options.output, {options.before, options.after}));
        present::write_change_page(change, options.before, options.after, output);
        finish_page(output, options.opens);
    }
    if (options.output == "-") return 0;
    return print_as_asked(present::report_on(change), options);
}

}  // namespace

int run(const DiffOptions& options) {
    const analysis::Profile before = cli::analyse({{options.before}, options.filter});
    const analysis::Profile after = cli::analyse({{options.after}, options.filter});
    if (before.coverage || after.coverage) return compare_coverage(options, before, after);
    if (!options.time && analysis::usual_time(before.mode) != analysis::usual_time(after.mode))
        throw Failure(
            "{} is a {} recording and {} a {} one, and their times are of different kinds. Record both in one mode.",
            options.before, before.mode, options.after, after.mode);
    analysis::Comparison comparison = compare(before, after, options.time.value_or(analysis::usual_time(before.mode)));
    if (options.filter.narrows())
        comparison.warnings.push_back("Only " + present::format_filter(options.filter) + " is compared.");
    if (before.exit_status != after.exit_status)
        comparison.warnings.emplace_back("The two runs ended differently, so they may not have done the same work.");
    const bool is_unfit = !before.complete || !after.complete || before.exit_status != after.exit_status;
    if (options.fail_above && is_unfit)
        say("the check fails, since a recording was cut short or the two runs ended differently.");
    // Then both hold as much time as the clock allowed, however little work got done in it.
    const bool is_part = before.program_ran_on || after.program_ran_on;
    if (options.fail_above && is_part)
        say("the check fails, since a recording ended before its program did. Record whole runs, without --duration.");
    const bool fails =
        options.fail_above && (has_regressed(comparison, *options.fail_above, !options.time) || is_unfit || is_part);
    if (!options.output.empty()) {
        Output output(not_an_input(options.output, {options.before, options.after}));
        present::write_diff_page(comparison, options.before, options.after, output);
        finish_page(output, options.opens);
    }
    if (options.output == "-") return fails ? failed : 0;
    const int status = print_as_asked(
        present::report_on(comparison, options.top, options.fail_above ? std::optional(fails) : std::nullopt), options);
    return fails ? failed : status;
}

}  // namespace fulcrum::cli
