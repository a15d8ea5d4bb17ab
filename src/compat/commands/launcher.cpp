#include "compat/commands/launcher.h"

#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <fstream>

#include "collect/launch/program.h"
#include "compat/results/file_names.h"
#include "present/report/format.h"

namespace fulcrum::compat {
namespace {

constexpr std::string_view launcher_head = "#!/bin/sh\n# fulcrum traces: ";

}  // namespace

std::optional<Launcher> read_launcher(const std::string& name) {
    std::string path;
    try {
        path = collect::find_executable(name).path;
    } catch (const collect::CannotRun&) {
        return std::nullopt;
    }
    std::ifstream file(path);
    std::string line(launcher_head.size(), '\0');
    if (!file.read(line.data(), std::ssize(line)) || line != launcher_head || !std::getline(file, line))
        return std::nullopt;
    try {
        const auto words = nlohmann::json::parse(line).get<Words>();
        return Launcher{words.at(0), {words.begin() + 1, words.end()}};
    } catch (const std::exception&) {
        throw Failure("the second line of the launcher {} is damaged. Write it again with `instrument -o`.", path);
    }
}

void write_launcher(const std::string& path, const Launcher& launcher, const Product& product) {
    namespace fs = std::filesystem;
    Words words = launcher.flags;
    words.insert(words.begin(), launcher.program);
    const Words command = {fs::read_symlink("/proc/self/exe"), "compat", fmt::format("{}-run", product.command)};
    save(path, fmt::format("{}{}\nexec {} -- \"$0\" \"$@\"\n", launcher_head, nlohmann::json(words).dump(),
                           present::format_command(command)));
    const mode_t mask = umask(0);
    umask(mask);
    fs::permissions(path, fs::perms::all & ~static_cast<fs::perms>(mask));
}

}  // namespace fulcrum::compat
