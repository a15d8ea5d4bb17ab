// fulcrum top: a sampled recording of bounded size, whose last seconds are reported again and again.
#include <sys/ioctl.h>

#include <condition_variable>
#include <csignal>
#include <thread>

#include "analysis/analyse.h"
#include "cli/console.h"
#include "cli/live.h"
#include "cli/passing_recording.h"
#include "collect/record.h"
#include "present/formats/text.h"
#include "present/report/format.h"

namespace fulcrum::cli {
namespace {

// Of each of the two tables.
size_t rows_that_fit() {
    constexpr size_t other_lines = 12;
    winsize size = {};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) return ReportOptions().top;
    return std::max<size_t>(saturating_sub(size.ws_row, other_lines) / 2, 1);
}

// False if the output has been closed.
bool draw_top(const collect::Options& options, Nanos elapsed) {
    constexpr Nanos window = 3 * second;
    const analysis::Profile profile = analysis::analyse({{options.output}, {saturating_sub(elapsed, window)}});
    present::Report whole = present::report_on(profile, rows_that_fit());
    present::Report shown = {
        fmt::format("fulcrum top: {} (pid {})", present::format_brief_command(profile.command), options.pid),
        {fmt::format("In the last {:.1f} s: {:.0f}% of a processor, in {} thread{}.", to_seconds(profile.duration),
                     100 * to_seconds(profile.processor_time) / to_seconds(profile.duration + 1),
                     profile.thread_count(), profile.thread_count() != 1 ? "s" : "")}};
    std::ranges::copy_if(whole.sections, std::back_inserter(shown.sections), [](const present::Section& section) {
        return section.key == "functions" || section.title.starts_with("Where threads waited");
    });
    const present::Screen screen = present::Screen::of(STDOUT_FILENO);
    const std::string text = present::text_of(shown, screen);
    return print(screen.width != 0 ? "\033[H\033[J" + text : text + "\n") == 0;
}

// On a thread of its own, since the collector cannot wait for it.
void keep_drawing(const std::stop_token& stop, const collect::Options& options) {
    const Nanos began = read_clock();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
        try {
            if (!draw_top(options, read_clock() - began)) return void(kill(getpid(), SIGTERM));
        } catch (const Failure&) {
            // The window is empty while the program is stopped, or has just ended.
            continue;
        }
    }
}

}  // namespace

int run(const TopOptions& options) {
    PassingRecording passing(options.pid);
    passing.options.last = 2 << 20;
    if (options.duration != 0) passing.options.duration = from_seconds(options.duration);
    std::jthread drawer;
    // By then the signals are blocked, as they must be in every thread.
    const collect::Outcome outcome = collect::record(passing.options, [&](const std::string& /*status*/) {
        if (!drawer.joinable()) drawer = std::jthread(keep_drawing, std::cref(passing.options));
    });
    drawer = {};
    if (outcome.write_error != 0)
        throw Failure("cannot write a temporary file: {}. Name another place in TMPDIR.",
                      error_text(outcome.write_error));
    const analysis::Profile whole = analysis::analyse({{outcome.path}});
    for (const std::string& warning : whole.warnings) {
        if (!warning.starts_with("--last")) say("warning: " + warning);
    }
    return whole.duration < 2 * second && !draw_top(passing.options, 0) ? failed : 0;
}

}  // namespace fulcrum::cli
