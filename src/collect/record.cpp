#include "collect/record.h"

#include <sys/utsname.h>

#include <filesystem>

#include "base/clock.h"
#include "collect/attach/from_outside.h"
#include "collect/attach/guardian.h"
#include "collect/causal/causal_mode.h"
#include "collect/coverage/coverage_choice.h"
#include "collect/explain/request_probes.h"
#include "collect/launch/runtime_library.h"
#include "collect/machine.h"
#include "collect/metrics/event_sampler.h"
#include "collect/metrics/machine_readings.h"
#include "collect/run.h"
#include "collect/trace/function_choice.h"
#include "recording/reader.h"

namespace fulcrum::collect {
namespace {

// An earlier file is moved aside, and the program would not find it.
void check_output(const Options& options, const Executable& executable) {
    std::vector<std::string> needed = options.command;
    needed.push_back(executable.path);
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(options.output, ignored) || recording::is_recording(options.output)) return;
    for (const std::string& path : needed) {
        if (std::filesystem::equivalent(path, options.output, ignored) &&
            std::filesystem::file_size(path, ignored) != 0)
            throw Failure("{} is the program or one of its arguments. Name another file with -o.", options.output);
    }
}

// With fewer, modules and processes would go missing.
void check_descriptors() {
    constexpr long fewest = 64;
    if (const long most = sysconf(_SC_OPEN_MAX); most < fewest)
        throw Failure("`ulimit -n` allows {} open files, and recording needs {}. Raise that limit.", most, fewest);
}

Nanos period_of(const Options& options, wire::TickSource ticks) {
    return ticks == wire::TickSource::timer ? std::max(options.period, kernel_tick()) : options.period;
}

void write_start(Recorder& recorder, const Options& options, wire::TickSource ticks, const std::string& job) {
    utsname system = {};
    uname(&system);
    const Nanos realtime = read_clock(CLOCK_REALTIME) - (read_clock() - recorder.origin());
    recorder.writer().write(recording::Start{{},
                                             options.mode(),
                                             options.pid != 0 ? read_command(options.pid) : options.command,
                                             FULCRUM_VERSION,
                                             system.nodename,
                                             realtime,
                                             recorder.origin(),
                                             period_of(options, ticks),
                                             static_cast<uint32_t>(options.pid),
                                             clock_identity(),
                                             job,
                                             options.samples_heap(),
                                             options.delay});
    recorder.writer().flush();
}

void warn_about_machine(Recorder& recorder, const Options& options, const TickSupport& ticks) {
    if (!has_scheduler_statistics()) {
        recorder.warn(
            "machine",
            "Waiting time is not measured, because this kernel has no /proc/PID/schedstat (CONFIG_SCHED_INFO).");
    }
    // Experiments do not depend on the rate of ticks.
    if (!options.needs_runtime() || options.causal || ticks.source != wire::TickSource::timer ||
        options.period >= kernel_tick())
        return;
    const Refusal refusal = explain_perf_refusal(ticks.perf_error);
    recorder.warn("machine", fmt::format("Timers gave {} ticks a second, not the {} wanted, {}.{}",
                                         second / kernel_tick(), second / options.period,
                                         ticks.perf_error != 0 ? "because " + refusal.cause : "as --ticks asked",
                                         ticks.perf_error != 0 ? " `fulcrum doctor` has the remedy." : ""));
}

std::filesystem::file_time_type modified_at(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::last_write_time(path, ignored);
}

// Every run reads the same input, if it is a file.
Ending run_repeatedly(const RunContext& context, const Launch& launch, unsigned runs) {
    const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (runs > 1 && input_start < 0 && errno == ESPIPE && isatty(STDIN_FILENO) == 0) {
        context.recorder.warn("runs",
                              "Standard input is a pipe, so if the program reads it, only the first run got the input. "
                              "Redirect it from a file.");
    }
    const auto built = modified_at(launch.executable.path);
    const Ending first = run_program(context, launch);
    Ending last = first;
    for (unsigned run = 2; run <= runs; ++run) {
        const auto stop = [&](const std::string& why) {
            context.recorder.warn("runs", fmt::format("Only {} of {} runs were made: {}", run - 1, runs, why));
            return last;
        };
        if (context.signals.interruptions() != 0) return stop("fulcrum was interrupted.");
        if (context.recorder.writer().error() != 0 || context.causal->is_done()) break;
        if (modified_at(launch.executable.path) != built)
            return stop(launch.executable.path + " was changed, and runs of different builds cannot be added.");
        if (last.signal != 0 || last.status != first.status)
            return stop(fmt::format("the last ended with status {}.", last.status));
        // The next run's experiment is chosen from this one's functions.
        context.recorder.symbolizer().wait(10 * second);
        if (input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
        try {
            last = run_program(context, launch);
        } catch (const Failure& failure) {
            return stop(failure.what());
        }
    }
    return last;
}

void finish_naming(const RunContext& context) {
    const unsigned interruptions = context.signals.interruptions();
    context.recorder.name_late_jit_frames(true);
    while (const size_t left = context.recorder.symbolizer().wait(100 * millisecond)) {
        context.show_status(fmt::format("reading debug info, {} addresses left", left));
        context.recorder.writer().flush();
        context.signals.relay(
            0, [](int) { return false; }, 0);
        if (context.signals.interruptions() == interruptions) continue;
        context.recorder.warn("naming",
                              "Reading debug info was interrupted, so some frames have addresses in place of names.");
        break;
    }
    context.recorder.symbolizer().stop();
}

}  // namespace

Outcome record(const Options& options, const ShowStatus& show_status, HostRanks* ranks) {
    // Everything that can be refused is checked before an earlier recording is touched.
    std::optional<CausalMode> causal;
    if (options.causal) causal.emplace(*options.causal);
    if (options.trace) static_cast<void>(FunctionChoice(*options.trace));
    if (options.coverage) static_cast<void>(CoverageChoice(*options.coverage));
    if (options.explain) RequestProbes::check(*options.explain);
    if (options.pid != 0) check_attachable(options.pid);
    const Executable executable = options.pid == 0 ? find_executable(options.command.front()) : Executable{};
    check_output(options, executable);
    check_interfaces(options.interfaces);
    const std::vector<EventCode> events = usable_events(options.events);
    const bool is_wide = options.trace && (options.trace->memory || options.trace->io);
    const RuntimeLibrary runtime(causal || options.explain ? RuntimeLibrary::causal
                                 : is_wide                 ? RuntimeLibrary::wide
                                                           : RuntimeLibrary::plain,
                                 options.samples_heap());

    Signals signals(ranks != nullptr ? ranks->place().launcher : 0);
    std::optional<Guardian> guardian;
    if (options.pid != 0 && options.needs_runtime())
        guardian.emplace(
            Injection{options.mode(), runtime.path(), options.trace && options.python != wire::PythonView::off});
    const TickSupport ticks = probe_ticks(options.samples() ? options.ticks : wire::TickSource::timer);
    check_descriptors();
    Recorder recorder(options.output, runtime.path(), causal ? causal->listener() : nullptr);
    const RunContext context = {options, recorder, signals, show_status, causal ? &*causal : nullptr, ranks, events};
    write_start(recorder, options, ticks.source, ranks != nullptr ? ranks->place().record.job : "");
    if (ranks == nullptr && file_name(executable.path) == "srun")
        recorder.warn(
            "launcher",
            "srun has its tasks started by a daemon, so they are not in this recording. Write `srun fulcrum ...`.",
            true);
    options.samples() ? warn_about_machine(recorder, options, ticks) : recorder.ignore_samples();
    if (causal) causal->attach(recorder, ranks);
    Ending ending;
    try {
        if (options.last != 0) recorder.writer().keep_last(options.last, recorder.origin());
        const Launch launch = {executable, runtime.preload_path(), ticks.source, runtime.folder()};
        if (options.pid != 0) {
            ending.outlived_recording = guardian ? run_attached(context, launch, *guardian) : sample_attached(context);
        } else {
            ending = run_repeatedly(context, launch, options.causal ? options.causal->runs : 1);
        }
    } catch (const Failure&) {
        recorder.writer().discard();
        throw;
    }
    finish_naming(context);
    if (causal) causal->finish();
    recorder.flush(read_clock());
    recorder.writer().finish(recording::End{{},
                                            options.pid == 0,
                                            static_cast<uint32_t>(ending.status),
                                            static_cast<uint32_t>(ending.signal),
                                            ending.outlived_recording});
    return {ending.status, recorder.writer().error(), recorder.writer().kept_as(), recorder.writer().path(),
            recorder.writer().keep_hold()};
}

}  // namespace fulcrum::collect
