#include <fcntl.h>

#include <filesystem>
#include <iostream>

#include "analysis/analyse.h"
#include "cli/arguments.h"
#include "cli/doctor.h"
#include "cli/listing_text.h"
#include "collect/launch/program.h"
#include "collect/record.h"
#include "present/json_report.h"
#include "present/status_line.h"
#include "present/text_report.h"

namespace fulcrum::cli {
namespace {

void say(const std::string& text) {
    present::Page page(present::Screen::of(STDERR_FILENO));
    page.paragraph("fulcrum: ", text);
    std::cerr << page.text();
}

int print(const std::string& text) {
    if (std::cout << text << std::flush) return 0;
    say("cannot write to standard output: " + error_text() + ".");
    return failed;
}

// A file of ours must not take the number of a standard stream that is closed. The program still finds it closed.
void reserve_standard_streams() {
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
}

analysis::Profile analyse(const std::vector<std::string>& paths, bool call_tree) {
    present::StatusLine status;
    return analysis::analyse(
        {paths, call_tree, [&](double share) { status.show(fmt::format("analysing, {:.0f}%", 100 * share)); }});
}

void summarise(const std::string& path, const collect::Outcome& outcome) {
    if (outcome.write_error != 0) {
        say(
            fmt::format("writing {} failed ({}), so the recording stops there. The program ran on to its end. Make "
                        "room, or choose another place with -o.",
                        path, error_text(outcome.write_error)));
    }
    if (!outcome.earlier_kept_as.empty()) say("the earlier " + path + " is now " + outcome.earlier_kept_as);
    try {
        if (std::filesystem::is_other(path)) return;
        std::cerr << present::text_summary(analyse({path}, false), present::Screen::of(STDERR_FILENO), path);
    } catch (const std::exception& error) {
        say(error.what());
    }
}

int run(const collect::Options& options) {
    collect::Outcome outcome;
    try {
        present::StatusLine status;
        outcome = collect::record(options, [&](const std::string& text) { status.show(text); });
    } catch (const collect::CannotRun& failure) {
        say(failure.what());
        return failure.exit_status;
    } catch (const std::exception& error) {
        say(error.what());
        return failed_before_program;
    }
    summarise(options.output, outcome);
    return outcome.exit_status;
}

int run(const ListOptions& options) {
    present::Page page(present::Screen::of(STDOUT_FILENO));
    try {
        write_listing(page, collect::list_functions(options.program, options.trace));
    } catch (const collect::CannotRun& failure) {
        say(failure.what());
        return failure.exit_status;
    } catch (const Failure& failure) {
        say(failure.what());
        return failed_before_program;
    }
    return print(page.text());
}

int run(const ReportOptions& options) {
    const analysis::Profile profile = analyse(options.paths, true);
    return print(options.json ? present::json_report(profile)
                              : present::text_report(profile, present::Screen::of(STDOUT_FILENO), options.top));
}

int run(const DoctorOptions& /*options*/) {
    present::Page page(present::Screen::of(STDOUT_FILENO));
    const bool usable = examine_machine(page);
    return print(page.text()) == 0 && usable ? 0 : failed;
}

int run(const Finished& finished) { return finished.status; }

}  // namespace
}  // namespace fulcrum::cli

int main(int argc, char** argv) {
    namespace cli = fulcrum::cli;
    cli::reserve_standard_streams();
    try {
        return std::visit([](const auto& request) { return cli::run(request); }, cli::parse_arguments(argc, argv));
    } catch (const std::exception& error) {
        cli::say(error.what());
        return cli::failed;
    }
}
