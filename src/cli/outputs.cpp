#include "cli/outputs.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/failure.h"
#include "base/text.h"
#include "cli/console.h"
#include "present/report/format.h"
#include "present/web/pages.h"
#include "recording/reader.h"

namespace fulcrum::cli {

std::string not_an_input(const std::string& path, const std::vector<std::string>& inputs) {
    std::error_code ignored;
    const auto is_it = [&](const std::string& input) { return std::filesystem::equivalent(input, path, ignored); };
    if (recording::is_recording(path) || std::ranges::any_of(inputs, is_it))
        throw Failure("{} is a recording, and would be lost. Name another file with -o.", path);
    return path;
}

std::string page_named_after(const std::string& recording) {
    std::string path = std::filesystem::path(recording).filename().replace_extension(".html");
    if (std::filesystem::exists(path) && !present::is_page(path))
        throw Failure("{} is not a page of fulcrum's, and would be lost. Name a file with -o.", path);
    return path;
}

void finish_page(Output& output, bool opens) {
    const bool is_file = !output.draft_path().empty();
    output.finish();
    if (!is_file) return;
    const std::string wrote =
        fmt::format("wrote {} ({})", output.path(), format_bytes(std::filesystem::file_size(output.path())));
    const std::string browser = opens ? browser_command() : "";
    say(wrote + (browser.empty() ? ". It opens in any browser, on any machine."
                 : start_browser(browser, output.path())
                     ? ", and asked the browser to open it."
                     : ", but could not start " + browser + ". Open it by hand, or set BROWSER."));
}

std::string browser_command() {
    std::string program = variable("BROWSER").value_or("").substr(0, variable("BROWSER").value_or("").find(':'));
    if (program.empty() && !(variable("DISPLAY").value_or("") + variable("WAYLAND_DISPLAY").value_or("")).empty())
        program = "xdg-open";
    return program;
}

bool start_browser(std::string program, const std::string& path) {
    // It outlives this command, so it gets neither its terminal nor its pipes.
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    for (int stream = 0; stream <= STDERR_FILENO; ++stream)
        posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    std::string page = std::filesystem::absolute(path);
    const std::array<char*, 3> words = {program.data(), page.data(), nullptr};
    const int error = posix_spawnp(nullptr, words[0], &streams, &attributes, words.data(), environ);
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    return error == 0;
}

}  // namespace fulcrum::cli
