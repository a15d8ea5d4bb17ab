// The options of the commands that record.
#pragma once

#include "base/text.h"
#include "cli/options/validators.h"
#include "cli/request.h"

namespace fulcrum::cli {

// Of a command, by which it is known to be one of these.
inline bool records(const CLI::App& command) { return command.get_option_no_throw("program") != nullptr; }

// What all of them have.
struct Recording {
    double frequency;
    collect::Options options = {};
    double delay = 0;
    double duration = 0;
    std::string ticks = "auto";
    std::string by = {};
    std::string python = "on";

    CLI::App* declare(CLI::App& app, const std::string& name, const std::string& purpose);
    void declare_python(CLI::App& command);
    void declare_events(CLI::App& command);
    collect::Options finish();
};

class RecordingArguments {
public:
    explicit RecordingArguments(CLI::App& app);

    collect::Options options_of(const std::string& command);
    // Throws CLI::ValidationError.
    Request finish(const std::string& command, const Words& after_dashes);

private:
    Recording sample_;
    Recording trace_;
    Recording causal_;
    Recording coverage_;
    Recording explain_;
    bool lists_ = false;
};

}  // namespace fulcrum::cli
