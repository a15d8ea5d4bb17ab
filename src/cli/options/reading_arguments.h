// The options of the commands that read recordings.
#pragma once

#include "cli/options/validators.h"
#include "cli/request.h"

namespace fulcrum::cli {

class ReadingArguments {
public:
    explicit ReadingArguments(CLI::App& app);

    // None if the command was another. Throws CLI::ValidationError.
    std::optional<Request> finish(const std::string& default_recording);

private:
    CLI::App* declare(CLI::App& app, const char* name, const char* purpose, bool sums);
    void declare_filter(CLI::App& command);
    void declare_time(CLI::App& command, const char* purpose);

    Reading common_;
    std::optional<analysis::TimeKind> time_;
    ReportOptions report_;
    AnnotateOptions annotate_;
    ViewOptions view_;
    ExportOptions export_;
    DiffOptions diff_;
    MergeOptions merge_;
    CLI::App* report_command_;
    CLI::App* annotate_command_;
    CLI::App* view_command_;
    CLI::App* export_command_;
    CLI::App* diff_command_;
    CLI::App* merge_command_;
};

}  // namespace fulcrum::cli
