#include "cli/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/text.h"

namespace fulcrum::cli {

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
