// One use of a replaced command. Its methods may throw Failure.
#pragma once

#include <unistd.h>

#include "analysis/analyse.h"
#include "compat/commands/translation.h"
#include "compat/compat.h"
#include "compat/results/file_names.h"
#include "compat/settings/config_files.h"
#include "compat/settings/flags.h"
#include "compat/settings/placeholders.h"

namespace fulcrum::compat {

// Thrown once --help or --version has been answered.
struct Answered {
    int status;
};

class Invocation {
public:
    Invocation(const Product& own_product, std::string name, const Host& own_host)
        : product(own_product), host(own_host), name_(std::move(name)) {}

    // The words after `separator` become `command`.
    void read_words(const Words& words, std::span<const Flag> known, std::string_view separator = "--");
    // Each of these gives way to what was read before it.
    void read_variables(std::string_view prefix);
    void read_variables();
    void read_config_files();

    void require_command() const;
    // Puts its program in the place of a launcher from `instrument -o`. Returns the flags that it was made with.
    std::optional<Words> open_launcher();

    Placeholders placeholders();
    FileNames file_names();
    // What the names of files end with.
    std::string own_id() const;
    // Ranks share one name, which then stands for all their recordings.
    std::string recording_path(FileNames names, const std::string& name) const;

    // Of a job, only the first rank speaks, unless RANK_FILTER_LOGS names others.
    void say(const std::string& text) const;
    void warn(const std::string& text) const { say("warning: " + text); }
    // In the words of rocprof-sys, since scripts look for them.
    void announce(const std::string& path) const { say("Outputting '" + path + "'"); }
    int verbosity();
    // Says what had no effect, and which command of fulcrum's does the same.
    void explain(const Words& arguments) const;
    // Adds the program, runs it, and writes the files. Returns the program's status.
    int record(Translation translation) const;

    const Product& product;
    const Host& host;
    const std::optional<collect::RankPlace> rank = collect::rank_of(getpid());
    Settings settings;
    std::vector<GivenFlag> flags;
    Words command;
    Words lead;  // What runs the command, and is no part of its placeholders.
    std::string tag;
    std::string launcher_name;  // If one stood for the program.
    std::string program_name;
    Repeats repeats = Repeats::first;
    bool is_rehearsal = false;  // Nothing will be run.

private:
    std::string launch_time();
    void choose_speakers();

    std::string name_;
    time_t began_ = time(nullptr);
    std::optional<bool> speaks_;  // If a filter says.
};

// Where the user libraries and the Python packages are.
std::filesystem::path private_folder();
// Last on the program's search path, so that they serve only where its own copy has gone.
void offer_user_libraries();

}  // namespace fulcrum::compat
