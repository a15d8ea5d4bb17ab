#include <fcntl.h>

#include "base/files.h"
#include "cli/console.h"
#include "cli/doctor.h"
#include "cli/live.h"
#include "cli/options/command_line.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "collect/flight/save_requests.h"

namespace fulcrum::cli {
namespace {

// A file of ours must not take the number of a standard stream that is closed. The program still finds it closed.
void reserve_standard_streams() {
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
}

using cli::run;

int run(const DoctorOptions& /*options*/) {
    present::TextWriter out(present::Screen::of(STDOUT_FILENO));
    const bool usable = examine_machine(out);
    return print(out.text()) == 0 && usable ? 0 : failed;
}

int run(const SaveOptions& options) { return print(collect::ask_to_save(options.recording) + "\n"); }

int run(const Finished& finished) { return finished.status; }

compat::Host host_of_stand_ins() {
    const auto record = [](const collect::Options& options, const compat::Recorded& recorded, bool summarises) {
        return run(options, recorded, summarises);
    };
    const auto report = [](const Words& paths) {
        ReportOptions options = settings_for_report();
        options.paths = paths;
        return run(options);
    };
    const auto view = [](const Words& paths, bool may_open) {
        ViewOptions options = settings_for_view();
        options.paths = paths;
        options.opens = options.opens && may_open;
        return run(options);
    };
    return {settings_for_recording, record, report, view, say, print};
}

// The replaced tools' commands are links to this program.
int run_as(const std::string& name, const Words& words) {
    const auto is_replaced = [](const std::string& one) {
        return std::ranges::count(compat::command_names(), one) != 0;
    };
    const compat::Host host = host_of_stand_ins();
    if (is_replaced(name)) return compat::run(name, words, host);
    if (words.size() > 1 && words[0] == "compat" && is_replaced(words[1]))
        return compat::run(words[1], {words.begin() + 2, words.end()}, host);
    return std::visit([](const auto& options) { return run(options); }, parse_arguments(words));
}

}  // namespace
}  // namespace fulcrum::cli

int main(int argc, char** argv) {
    namespace cli = fulcrum::cli;
    cli::reserve_standard_streams();
    try {
        return argc > 0 ? cli::run_as(fulcrum::file_name(argv[0]), {argv + 1, argv + argc}) : cli::misused;
    } catch (const std::exception& error) {
        cli::say(error.what());
        return cli::failed;
    }
}
