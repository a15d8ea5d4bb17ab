#include <fcntl.h>

#include "base/files.h"
#include "cli/console.h"
#include "cli/doctor.h"
#include "cli/options/command_line.h"
#include "cli/reading.h"
#include "cli/recording.h"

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
    present::Page page(present::Screen::of(STDOUT_FILENO));
    const bool usable = examine_machine(page);
    return print(page.text()) == 0 && usable ? 0 : failed;
}

int run(const Finished& finished) { return finished.status; }

int run_command(const Words& words, const compat::Recorded& recorded) {
    const Request request = parse_arguments(words);
    if (const auto* recording = std::get_if<collect::Options>(&request)) return run(*recording, recorded);
    return std::visit([](const auto& options) { return run(options); }, request);
}

// The replaced tools' commands are links to this program.
int run_as(const std::string& name, const Words& words) {
    const auto is_replaced = [](const std::string& one) {
        return std::ranges::count(compat::command_names(), one) != 0;
    };
    const compat::Host host = {run_command, say, print};
    if (is_replaced(name)) return compat::run(name, words, host);
    if (words.size() > 1 && words[0] == "compat" && is_replaced(words[1]))
        return compat::run(words[1], {words.begin() + 2, words.end()}, host);
    return run_command(words, {});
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
