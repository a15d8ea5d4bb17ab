#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/failure.h"
#include "base/text.h"
#include "settings/setting.h"

namespace fulcrum::settings {
namespace {

namespace fs = std::filesystem;

void add_variables(const Words& commands, std::vector<Setting>& all) {
    constexpr std::string_view prefix = "FULCRUM_";
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view whole = *entry;
        const std::string name(whole.substr(0, whole.find('=')));
        const std::string value(whole.substr(std::min(name.size() + 1, whole.size())));
        if (!name.starts_with(prefix) || stripped(value).empty()) continue;
        Setting setting = {"", replaced(lower_case(name.substr(prefix.size())), "_", "-"), values_of_variable(value),
                           name};
        if (setting.key == "config" || setting.key == "session" || setting.key == "debug-path") continue;
        const auto command =
            std::ranges::find_if(commands, [&](const std::string& one) { return setting.key.starts_with(one + "-"); });
        if (command != commands.end()) {
            setting.command = *command;
            setting.key.erase(0, command->size() + 1);
        }
        all.push_back(std::move(setting));
    }
    std::stable_partition(all.begin(), all.end(), [](const Setting& one) { return !one.command.empty(); });
}

// Anyone can leave a file in /tmp, and a setting can name a file to write.
void add_project_file(Found& found) {
    std::error_code ignored;
    for (fs::path folder = fs::current_path(ignored); !folder.empty(); folder = folder.parent_path()) {
        const std::string path = folder / "fulcrum.toml";
        if (struct stat status = {}; stat(path.c_str(), &status) == 0) {
            if (status.st_uid == geteuid() || status.st_uid == 0) return found.files.push_back(path);
            found.warnings.push_back(path + " is another user's, so it is not read. FULCRUM_CONFIG can name it.");
        }
        if (folder == folder.root_path()) return;
    }
}

void add_files(Found& found) {
    if (const std::string named = variable("FULCRUM_CONFIG").value_or(""); !named.empty()) {
        if (named != "/dev/null") found.files.push_back(named);
        return;
    }
    add_project_file(found);
    const std::string folder = variable("XDG_CONFIG_HOME").value_or("");
    const std::string own =
        (folder.empty() ? variable("HOME").value_or("") + "/.config" : folder) + "/fulcrum/fulcrum.toml";
    if (access(own.c_str(), F_OK) == 0) found.files.push_back(own);
}

}  // namespace

Found find_settings(const Words& commands) {
    Found found;
    add_variables(commands, found.settings);
    add_files(found);
    for (const std::string& path : found.files)
        std::ranges::move(parse_file(read_text(path, largest_file), path), std::back_inserter(found.settings));
    return found;
}

}  // namespace fulcrum::settings
