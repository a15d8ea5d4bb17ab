// Gives the options that were not typed their values from variables and files.
#pragma once

#include "cli/options/declared.h"
#include "settings/setting.h"

namespace fulcrum::cli {

class Preferences {
public:
    // Throws Failure for a file that is wrong or has a key that no option has.
    explicit Preferences(const CLI::App& app);

    // Before the command line is parsed, so that it need not have what a setting gives.
    void relax(CLI::App& command) const;
    // After. Throws Failure for a value that its option refuses.
    void apply(CLI::App& command, bool has_program) const;

    // Where the recording commands write when none is told otherwise.
    std::string default_recording() const;

    // The values in force with their origins, in the form of a file.
    std::string describe(const CLI::App& command) const;
    const Words& files() const { return found_.files; }

private:
    const settings::Setting* find(const CLI::App& command, const CLI::Option& option) const;
    std::string complaint_about(const settings::Setting& setting) const;

    std::map<std::string, Words> keys_;  // By command, and all of them under "".
    std::set<std::string> recording_keys_;
    settings::Found found_;
};

}  // namespace fulcrum::cli
