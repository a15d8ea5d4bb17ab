#include "cli/options/reading_arguments.h"

#include "base/clock.h"

namespace fulcrum::cli {
namespace {

void declare_top(CLI::App& command, size_t& top) {
    command.add_option("--top", top, "Rows in each table")
        ->type_name("N")
        ->check(whole_number_between(1, 1'000'000, "rows"))
        ->capture_default_str();
}

void declare_limit(CLI::App& command, const char* name, std::optional<double>& into, double most, const char* purpose) {
    command
        .add_option_function<double>(
            name, [&into](double percent) { into = percent; }, purpose)
        ->type_name("PERCENT")
        ->transform(
            [](const std::string& text) { return text.ends_with('%') ? text.substr(0, text.size() - 1) : text; })
        ->check(number_between(0, most, "percent"));
}

analysis::WhatIf parse_what_if(const std::string& option, const std::string& text, bool is_of_jobs) {
    const size_t equals = text.rfind('=');
    if (equals == std::string::npos || equals == 0)
        throw CLI::ValidationError(option, text + " is not REGEX=PERCENT. To halve the time of parse, write parse=50");
    std::string percent = text.substr(equals + 1);
    if (percent.ends_with('%')) percent.pop_back();
    if (const std::string complaint = number_between(0, 100, "percent")(percent); !complaint.empty() || percent.empty())
        throw CLI::ValidationError(option, percent.empty() ? text + " has no percentage after its =" : complaint);
    return {text.substr(0, equals), std::stod(percent), is_of_jobs};
}

void declare_questions(CLI::App& command, analysis::Questions& into) {
    const auto declare_what_if = [&](const std::string& option, bool is_of_jobs, const std::string& help) {
        const auto take = [=, &into](const std::vector<std::string>& texts) {
            for (const std::string& text : texts) into.what_ifs.push_back(parse_what_if(option, text, is_of_jobs));
        };
        command.add_option_function<std::vector<std::string>>(option, take, help)
            ->type_name("REGEX=PERCENT")
            ->allow_extra_args(false);
    };
    declare_what_if("--what-if", false, "Explain: predict the gain if these functions took that much less time");
    declare_what_if("--what-if-job", true, "Explain: the same for the processes with these command lines");
    command
        .add_option_function<uint32_t>(
            "--processors", [&into](uint32_t count) { into.processors = count; },
            "Explain: predict the gain with this many processors")
        ->type_name("N")
        ->check(whole_number_between(1, 1'000'000, "processors"));
}

void declare_no_open(CLI::App& command, bool& opens) {
    command.add_flag_callback(
        "--no-open", [&opens] { opens = false; }, "Only write the page, even where there is a browser");
}

}  // namespace

CLI::App* ReadingArguments::declare(CLI::App& app, const char* name, const char* purpose, bool sums) {
    CLI::App* command = app.add_subcommand(name, purpose);
    if (sums)
        command->add_option("recordings", common_.paths, "Several are summed. The default is profile.fulcrum")
            ->type_name("REC");
    return command;
}

void ReadingArguments::declare_filter(CLI::App& command) {
    const auto moment = [&](const char* name, Nanos& into, const char* purpose) {
        command
            .add_option_function<double>(
                name, [&into](double seconds) { into = from_seconds(seconds); }, purpose)
            ->type_name("SECONDS")
            ->check(number_between(0, 1e9, "seconds"));
    };
    moment("--from", common_.filter.from, "Leave out what came before this moment of the run");
    moment("--to", common_.filter.to, "Leave out what came after it");
    command.add_option("--thread", common_.filter.threads, "Only this thread, or those of this name")
        ->type_name("TID|NAME")
        ->allow_extra_args(false);
    command.add_option("--process", common_.filter.processes, "Only this process, or those of this name")
        ->type_name("PID|NAME")
        ->allow_extra_args(false);
    command.add_option("--rank", common_.filter.ranks, "Only these ranks, such as 0,3")
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(whole_number_between(0, INT32_MAX, "ranks"));
    command.add_option("--file", common_.filter.files, "Coverage: only the sources whose paths match")
        ->type_name("REGEX")
        ->allow_extra_args(false);
    command.add_option("--exclude-file", common_.filter.excluded_files, "Coverage: not these")
        ->type_name("REGEX")
        ->allow_extra_args(false);
}

void ReadingArguments::declare_time(CLI::App& command, const char* purpose) {
    using analysis::TimeKind;
    const auto take = [this](const std::string& name) {
        time_ = name == "waiting" ? TimeKind::waiting : name == "traced" ? TimeKind::traced : TimeKind::processor;
    };
    command.add_option_function<std::string>("--time", take, purpose)
        ->type_name("")
        ->check(CLI::IsMember({"processor", "waiting", "traced"}));
}

ReadingArguments::ReadingArguments(CLI::App& app)
    : report_command_(declare(app, "report", "Show what a recording holds", true)),
      annotate_command_(
          declare(app, "annotate", "Show a function's source and machine code, with their samples", false)),
      view_command_(declare(app, "view", "Write a recording as one page for a browser", true)),
      export_command_(declare(app, "export", "Write a recording for another tool", true)),
      diff_command_(declare(app, "diff", "Show what changed between two recordings", false)),
      merge_command_(declare(app, "merge", "Make one recording of several", false)) {
    CLI::Option* json = report_command_->add_flag("--json", report_.json, "Everything, for scripts");
    CLI::Option* csv = report_command_->add_flag("--csv", report_.csv, "One table, for a spreadsheet")->excludes(json);
    report_command_->add_option("--table", report_.table, "Which one, such as lines, threads or causal.curve")
        ->type_name("NAME")
        ->needs(csv)
        ->capture_default_str();
    declare_top(*report_command_, report_.top);
    csv->excludes("--top");
    declare_questions(*report_command_, report_.questions);
    declare_limit(*report_command_, "--fail-under", report_.fail_under, 100,
                  "Exit with 1 if less than this share of the lines is covered");

    annotate_command_
        ->add_option("words", common_.paths,
                     "Recordings, by default profile.fulcrum, and last the function or a part of its name")
        ->type_name("[REC...] FUNCTION")
        ->required();
    annotate_command_->add_flag("--json", annotate_.json, "Everything, for scripts");

    view_command_->add_option("-o,--output", view_.output, "The default is the recording's name, ending in .html")
        ->type_name("PAGE");
    declare_no_open(*view_command_, view_.opens);

    export_command_->add_option("--format", export_.format, "For which tool")
        ->type_name("")
        ->required()
        ->check(CLI::IsMember(
            {"perfetto", "pprof", "folded", "speedscope", "sqlite", "rocpd", "lcov", "cobertura", "coz"}));
    export_command_->add_option("-o,--output", export_.output, "Where to write, or - for standard output")
        ->type_name("FILE")
        ->required();
    declare_time(*export_command_, "What folded holds, and what pprof shows first");

    diff_command_->add_option("old", diff_.before, "The recording from before the change")
        ->type_name("REC")
        ->required();
    diff_command_->add_option("new", diff_.after, "The one from after it")->type_name("REC")->required();
    diff_command_->add_flag("--json", diff_.json, "Everything, for scripts");
    diff_command_
        ->add_option("-o,--output", diff_.output, "Also write a page, with a differential flame graph or the sources")
        ->type_name("PAGE");
    declare_no_open(*diff_command_, diff_.opens);
    declare_limit(*diff_command_, "--fail-above", diff_.fail_above, 1e6,
                  "Exit with 1 if the time grew by more than this, and than its noise");
    declare_time(*diff_command_, "What to compare. The default is processor time, or for traces traced time");
    declare_top(*diff_command_, diff_.top);

    merge_command_->add_option("recordings", common_.paths, "What to merge")->type_name("REC")->required();
    merge_command_->add_option("-o,--output", merge_.output, "Where to write. An earlier file there is kept, numbered")
        ->type_name("REC")
        ->required();

    for (CLI::App* command : {report_command_, annotate_command_, view_command_, export_command_, diff_command_})
        declare_filter(*command);
}

std::optional<Request> ReadingArguments::finish(const std::string& default_recording) {
    if (common_.filter.from >= common_.filter.to) throw CLI::ValidationError("--to must be later than --from");
    if (annotate_command_->parsed()) {
        annotate_.function = common_.paths.back();
        common_.paths.pop_back();
        if (annotate_.function.empty() || annotate_.function.ends_with(".fulcrum"))
            throw CLI::ValidationError(
                "name a function after the recordings, as in `fulcrum annotate profile.fulcrum main`");
    }
    if (common_.paths.empty()) common_.paths = {default_recording};
    if (export_command_->count("--time") != 0 && export_.format != "folded" && export_.format != "pprof")
        throw CLI::ValidationError("--time is only for folded and pprof. The other formats hold all that they can");
    export_.time = diff_.time = time_;
    const auto with_common = [&](auto options) {
        static_cast<Reading&>(options) = common_;
        return Request(options);
    };
    if (report_command_->parsed()) return with_common(report_);
    if (annotate_command_->parsed()) return with_common(annotate_);
    if (view_command_->parsed()) return with_common(view_);
    if (export_command_->parsed()) return with_common(export_);
    if (diff_command_->parsed()) return with_common(diff_);
    if (merge_command_->parsed()) return with_common(merge_);
    return std::nullopt;
}

}  // namespace fulcrum::cli
