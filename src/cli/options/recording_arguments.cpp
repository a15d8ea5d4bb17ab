#include "cli/options/recording_arguments.h"

#include "base/clock.h"
#include "collect/proc.h"

namespace fulcrum::cli {
namespace {

void declare_patterns(CLI::App& command, const char* name, std::vector<std::string>& into, const char* purpose) {
    command.add_option(name, into, purpose)->type_name("REGEX")->allow_extra_args(false);
}

void declare_switch(CLI::App& command, const char* name, bool& is_on, const char* purpose) {
    command
        .add_option_function<std::string>(
            name, [&is_on](const std::string& word) { is_on = word == "on"; }, purpose)
        ->type_name("")
        ->check(CLI::IsMember({"on", "off"}))
        ->default_str("on");
}

void declare_heap(CLI::App& command, collect::Options& options) {
    declare_switch(command, "--heap", options.heap, "Sample the blocks that malloc and new give out");
}

void declare_node(CLI::App& command, collect::Options& options) {
    declare_switch(command, "--node", options.node, "Give Node.js the flags with which it names its JavaScript");
}

CLI::App* declare_causal(CLI::App& app, Recording& recording) {
    CLI::App* command =
        recording.declare(app, "causal", "Find which code is worth optimising, and what that would gain");
    collect::CausalOptions& options = recording.options.causal.emplace();
    command->add_option("--by", recording.by, "What an experiment speeds up")
        ->type_name("")
        ->check(CLI::IsMember({"line", "function"}));
    const auto several = [&](const char* name, const char* type, std::vector<std::string>& into, const char* purpose) {
        command->add_option(name, into, purpose)->type_name(type)->allow_extra_args(false);
    };
    several("--progress", "FUNCTION|FILE:N", options.progress,
            "Count each call, or each run of the line, as a unit of work");
    several("--progress-region", "NAME", options.progress_regions,
            "Count each end of this region or kernel as a unit of work");
    several("--latency", "FUNCTION", options.latency, "Count each call as a request, and predict how long one takes");
    several("--line", "FILE:N", options.lines,
            "Try this line with all that it calls, and nothing else unless it is named too");
    several("--function", "REGEX", options.functions, "Try the functions whose names contain a match");
    several("--module", "REGEX", options.modules,
            "Try, each as a whole, the libraries and programs whose file names match");
    several("--region", "NAME", options.regions, "Try this region of fulcrum.h, OpenMP or Kokkos");
    command->add_flag("--inclusive", options.inclusive, "Speed code up together with all that it calls");
    several("--scope-module", "REGEX", options.scope.modules,
            "Look for candidates in these modules, in place of your own programs and libraries");
    several("--scope-file", "REGEX", options.scope.files, "Only in the sources whose paths match");
    several("--scope-function", "REGEX", options.scope.functions, "Only in the functions whose names match");
    several("--exclude-module", "REGEX", options.scope.excluded_modules,
            "Not in these modules. Their time counts for their callers");
    several("--exclude-file", "REGEX", options.scope.excluded_files, "Not in these sources");
    several("--exclude-function", "REGEX", options.scope.excluded_functions, "Not in these functions");
    command->add_flag("--whole-runs", options.whole_runs,
                      "With --runs, measure whole runs even if the program has progress points");
    command->add_flag("--until-confident", options.until_confident,
                      "Stop once the top of the ranking is settled. The program runs on");
    command->add_option("--speedups", options.speedups, "Percentages to take off the code's time, such as 25,50")
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(whole_number_between(0, 100, "percent"));
    command->add_option("--runs", options.runs, "Run this many times. Without progress points, whole runs are measured")
        ->type_name("N")
        ->check(whole_number_between(1, collect::most_runs, "runs"))
        ->capture_default_str();
    command->get_option("--whole-runs")->needs("--runs");
    return command;
}

CLI::App* declare_explain(CLI::App& app, Recording& recording) {
    CLI::App* command =
        recording.declare(app, "explain", "Find what set the length of one run, and what changes would gain");
    collect::ExplainOptions& options = recording.options.explain.emplace();
    command
        ->add_option("--latency", options.latency, "Count each call as a request, and show why the slowest were slow")
        ->type_name("FUNCTION")
        ->allow_extra_args(false);
    command->add_option("--latency-region", options.latency_regions, "The same for each run of this region")
        ->type_name("NAME")
        ->allow_extra_args(false);
    return command;
}

// Units are of 1024, as they are for dd and du.
CLI::Validator size_of_at_least(uint64_t least) {
    return {[=](std::string& text) {
                const std::string typed = text;
                uint64_t size = 0;
                try {
                    if (text.starts_with("-") || !CLI::AsSizeValue(false)(text).empty()) text.clear();
                } catch (const CLI::ValidationError&) {
                    text.clear();
                }
                if (!CLI::detail::lexical_cast(text, size) || text.empty())
                    return typed + " is not a size. Write a whole number of bytes, or one such as 64K, 100M or 2G";
                return size >= least ? "" : fmt::format("{} is too small: the least is {}K", typed, least / 1024);
            },
            ""};
}

void declare_last(CLI::App& command, collect::Options& options) {
    constexpr uint64_t least_to_keep = 256 * uint64_t{1024};
    command.add_option("--last", options.last, "Keep only this many bytes of the newest data, such as 100M")
        ->type_name("SIZE")
        ->transform(size_of_at_least(least_to_keep));
}

CLI::App* declare_trace(CLI::App& app, Recording& recording, bool& list) {
    CLI::App* command = recording.declare(app, "trace", "Record every call, lock and region, in order");
    collect::TraceOptions& options = recording.options.trace.emplace();
    declare_patterns(*command, "--function", options.code.functions, "Only functions whose names contain a match");
    declare_patterns(*command, "--module", options.code.modules,
                     "The program and libraries whose file names match, in place of your own");
    declare_patterns(*command, "--file", options.code.files, "Only functions whose source paths match");
    declare_patterns(*command, "--exclude-function", options.code.excluded_functions, "Leave out these functions");
    declare_patterns(*command, "--exclude-module", options.code.excluded_modules, "Leave out these modules");
    declare_patterns(*command, "--exclude-file", options.code.excluded_files,
                     "Leave out the functions of these sources");
    command->add_option("--min-size", options.min_size, "Leave out smaller functions")
        ->type_name("BYTES")
        ->transform(size_of_at_least(0));
    declare_patterns(*command, "--keep-function", options.kept.functions, "Spare these functions from --min-size");
    declare_patterns(*command, "--keep-file", options.kept.files, "Spare the functions of these sources");
    declare_patterns(*command, "--keep-module", options.kept.modules, "Spare the functions of these modules");
    declare_patterns(*command, "--keep-callers-of", options.kept.callees, "Spare the functions that call one of these");
    command->add_option("--max-size", options.max_size, "Leave out larger functions")
        ->type_name("BYTES")
        ->transform(size_of_at_least(0));
    command->add_flag("--library-calls", options.library_calls,
                      "Also calls from traced functions into shared libraries");
    command->add_option("--api", options.apis, "Also the calls of these communication libraries")
        ->type_name("")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember({"ucx", "shmem"}));
    command->add_flag("--every-call", options.every_call, "Keep timing functions that turn out to be tiny and hot");
    command->add_flag("--list", list, "Show what would be traced, and why the rest would not. Runs nothing");
    command->add_flag("--locks", options.locks,
                      "Also mutexes, rwlocks, spinlocks, conditions, semaphores and barriers");
    command->add_flag("--io", options.io, "Also calls on files and sockets, with their sizes");
    command->add_flag("--memory", options.memory, "Also allocations and NUMA placement");
    command->add_flag("--sample", options.sample, "Also sampled stacks, at --frequency");
    const auto seconds = [&](const char* name, double least, auto& into, const char* purpose) {
        command
            ->add_option_function<double>(
                name, [&into](double given) { into = from_seconds(given); }, purpose)
            ->type_name("SECONDS")
            ->check(number_between(least, collect::most_seconds, "seconds"));
    };
    seconds("--sample-delay", 0, options.sample_delay, "Begin to sample this long after the trace begins");
    seconds("--sample-duration", 0.001, options.sample_duration, "Stop sampling after this long. The trace goes on");
    command->add_flag("--stopped", options.stopped, "Record nothing in a process until it calls FULCRUM_START()");
    declare_last(*command, recording.options);
    for (const char* name : {"--frequency", "--ticks", "--sample-delay", "--sample-duration"})
        command->get_option(name)->needs("--sample");
    return command;
}

CLI::App* declare_coverage(CLI::App& app, Recording& recording) {
    CLI::App* command = recording.declare(app, "coverage", "Find which functions, lines and branches ran");
    for (const char* name : {"--frequency", "--ticks"}) command->remove_option(command->get_option(name));
    collect::CoverageOptions& options = recording.options.coverage.emplace();
    command->add_flag("--counts", options.counts, "Keep the probes in, and count how often everything ran");
    declare_patterns(*command, "--module", options.code.modules,
                     "The programs and libraries whose file names match, in place of all that are not the system's");
    declare_patterns(*command, "--file", options.code.files, "Only sources whose paths match");
    declare_patterns(*command, "--exclude-module", options.code.excluded_modules, "Leave out these modules");
    declare_patterns(*command, "--exclude-file", options.code.excluded_files, "Leave out these sources");
    declare_patterns(*command, "--exclude-function", options.code.excluded_functions,
                     "Leave out these functions, and do not touch their code");
    command->add_flag("--system-headers", options.system_headers,
                      "Also the code of the system's and the compiler's headers");
    return command;
}

}  // namespace

CLI::App* Recording::declare(CLI::App& app, const std::string& name, const std::string& purpose) {
    CLI::App* command = app.add_subcommand(name, purpose);
    command->positionals_at_end();
    command->add_option("-o,--output", options.output, "Where to record. An earlier file there is kept, numbered")
        ->type_name("REC")
        ->capture_default_str();
    command->add_option("--frequency", frequency, "Ticks for each second of a thread's processor time")
        ->type_name("HZ")
        ->check(number_between(1, collect::most_frequency, "Hz"))
        ->capture_default_str();
    command->add_option("--delay", delay, "Leave out this much of the start")
        ->type_name("SECONDS")
        ->check(number_between(0, collect::most_seconds, "seconds"));
    command->add_option("--duration", duration, "Stop recording after this long. The program runs on")
        ->type_name("SECONDS")
        ->check(number_between(0.001, collect::most_seconds, "seconds"));
    command->add_flag("--wait-children", options.wait_children, "Record until every process of the run has ended");
    command->add_option("--ticks", ticks, "How threads are interrupted")
        ->type_name("")
        ->check(CLI::IsMember({"auto", "perf-async", "timer"}))
        ->capture_default_str();
    command->add_option("program", options.command, "After --, the program and its arguments")->type_name("PROGRAM");
    return command;
}

void Recording::declare_python(CLI::App& command) {
    command.add_option("--python", python, "Show Python's frames, and with `internals` its interpreter's too")
        ->type_name("")
        ->check(CLI::IsMember({"on", "off", "internals"}))
        ->capture_default_str();
}

void Recording::declare_events(CLI::App& command) {
    command
        .add_option("--events", options.events,
                    "Count and sample these perf events, such as page-faults,cycles:period=1000000")
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_option("--interfaces", options.interfaces, "Count the traffic of each of these network interfaces")
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false);
}

collect::Options Recording::finish() {
    options.period = from_seconds(1 / frequency);
    options.delay = from_seconds(delay);
    if (duration != 0) options.duration = from_seconds(duration);
    if (ticks != "auto") options.ticks = ticks == "timer" ? wire::TickSource::timer : wire::TickSource::perf_only;
    options.python = python == "on"    ? wire::PythonView::on
                     : python == "off" ? wire::PythonView::off
                                       : wire::PythonView::internals;
    if (options.trace) options.trace->traces_python = python == "on";
    if (options.causal && !by.empty())
        options.causal->by = by == "line" ? collect::Granularity::line : collect::Granularity::function;
    return options;
}

RecordingArguments::RecordingArguments(CLI::App& app)
    : sample_{collect::sample_frequency},
      trace_{collect::sample_frequency},
      causal_{collect::causal_frequency},
      coverage_{collect::sample_frequency},
      explain_{collect::sample_frequency} {
    CLI::App* sample = sample_.declare(app, "sample", "Find where a program's time goes");
    declare_last(*sample, sample_.options);
    CLI::App* trace = declare_trace(app, trace_, lists_);
    CLI::App* causal = declare_causal(app, causal_);
    sample_.declare_python(*sample);
    trace_.declare_python(*trace);
    causal_.declare_python(*causal);
    sample_.declare_events(*sample);
    trace_.declare_events(*trace);
    CLI::App* explain = declare_explain(app, explain_);
    explain_.declare_python(*explain);
    declare_last(*explain, explain_.options);
    explain
        ->add_option_function<double>(
            "--save-above", [this](double seconds) { explain_.options.explain->save_above = from_seconds(seconds); },
            "With --last, save a copy whenever a request takes longer than this")
        ->type_name("SECONDS")
        ->check(number_between(0.000001, collect::most_seconds, "seconds"))
        ->needs("--last");
    declare_heap(*sample, sample_.options);
    declare_heap(*explain, explain_.options);
    declare_node(*sample, sample_.options);
    declare_node(*trace, trace_.options);
    declare_node(*explain, explain_.options);
    for (const auto& [command, recording] :
         {std::pair(sample, &sample_), {trace, &trace_}, {causal, &causal_}, {explain, &explain_}})
        declare_pid(*command, recording->options.pid, "Attach to this running process and its children, until Ctrl-C");
    trace->get_option("--node")->needs("--sample");
    causal->get_option("--runs")->excludes("--pid");
    declare_coverage(app, coverage_);
}

collect::Options RecordingArguments::options_of(const std::string& command) {
    Recording& chosen = command == "sample"    ? sample_
                        : command == "trace"   ? trace_
                        : command == "causal"  ? causal_
                        : command == "explain" ? explain_
                                               : coverage_;
    return chosen.finish();
}

Request RecordingArguments::finish(const std::string& command, const Words& after_dashes) {
    collect::Options options = options_of(command);
    options.command.insert(options.command.end(), after_dashes.begin(), after_dashes.end());
    if (options.command.empty() && options.pid == 0)
        throw CLI::ValidationError("no program to run: end the command with -- PROGRAM [ARG...]");
    if (!options.command.empty() && options.pid != 0) throw CLI::ValidationError("give --pid or a program, not both");
    return lists_ && options.trace
               ? Request(ListOptions{options.pid != 0 ? collect::program_of(options.pid) : options.command.front(),
                                     *options.trace})
               : options;
}

}  // namespace fulcrum::cli
