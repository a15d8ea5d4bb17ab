#include "collect/run.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "collect/attach/from_inside.h"
#include "collect/attach/from_outside.h"
#include "collect/causal/causal_mode.h"
#include "collect/collector.h"
#include "wire/environment.h"

namespace fulcrum::collect {
namespace {

// Keeps a collector working through the time window that was asked for.
class Watch {
public:
    Watch(const RunContext& context, Collector& collector) : context_(context), collector_(collector) {
        context.recorder.open_window(start_);
        if (const std::optional<TraceOptions>& trace = context.options.trace) {
            const Nanos from = start_ + trace->sample_delay;
            context.recorder.limit_samples(from, trace->sample_duration ? from + *trace->sample_duration : UINT64_MAX);
        }
    }

    Nanos start() const { return start_; }
    bool expired() const {
        return read_clock() >= end_ || context_.recorder.writer().error() != 0 ||
               (context_.causal != nullptr && context_.causal->is_done());
    }

    void work(int program) {
        collector_.work(context_.signals.descriptor(), end_);
        const Nanos now = read_clock();
        context_.signals.relay(
            program, [&](int pid) { return program != 0 && collector_.registry().find(pid) != nullptr; }, now);
        if (now < next_status_) return;
        next_status_ = now + second / 2;
        const std::string mode = context_.causal != nullptr ? context_.causal->status() : "";
        context_.show_status(now < start_ ? fmt::format("recording in {:.0f} s", to_seconds(start_ - now))
                                          : fmt::format("recorded {:.0f} s{}", to_seconds(now - start_), mode));
    }

    void finish(Nanos stopped, const std::optional<rusage>& usage = {}) {
        collector_.finish({stopped, usage});
        if (stopped < start_) {
            context_.recorder.warn(
                "delays", "The program ended before --delay had passed, so nothing was recorded. Shorten the delay.",
                true);
        } else if (context_.options.trace && stopped < start_ + context_.options.trace->sample_delay) {
            context_.recorder.warn(
                "delays",
                "The recording ended before --sample-delay had passed, so it has no samples. Shorten the delay.");
        }
        context_.recorder.close_window(stopped);
        context_.recorder.flush(stopped);
    }

private:
    const RunContext& context_;
    Collector& collector_;
    Nanos start_ = read_clock() + context_.options.delay;
    Nanos end_ = context_.options.duration ? start_ + *context_.options.duration : UINT64_MAX;
    Nanos next_status_ = 0;
};

void name_survivors(Recorder& recorder, const std::vector<int>& pids, bool waited) {
    constexpr size_t most_named = 8;
    std::vector<std::string> names;
    for (const int pid : pids) {
        if (const auto status = read_status(pid, pid); status && names.size() < most_named)
            names.push_back(fmt::format("{} (pid {})", status->name, pid));
    }
    if (names.empty()) return;
    recorder.warn("processes left running",
                  fmt::format("Still running when the recording ended: {}{}.{}", fmt::join(names, ", "),
                              pids.size() > most_named ? " and more" : "",
                              waited ? "" : " --wait-children records until they end."));
}

// Returns when the last of them ended.
Nanos handle_survivors(const RunContext& context, Collector& collector, Watch& watch, Nanos program_ended) {
    std::vector<int> alive = collector.settle();
    if (alive.empty()) return program_ended;
    const unsigned interruptions = context.signals.interruptions();
    // Even without waiting for them, a moment lets a forked child take its own name, or end with its parent.
    const Nanos patience = context.options.wait_children ? UINT64_MAX : program_ended + 30 * millisecond;
    while (!alive.empty() && read_clock() < patience && !watch.expired() &&
           context.signals.interruptions() == interruptions) {
        watch.work(0);
        if (collector.registry().processes().empty()) alive = collector.settle();
    }
    name_survivors(context.recorder, collector.settle(), context.options.wait_children);
    return read_clock();
}

// The kernel's own total is the last guard against a profile that is silently short.
void compare_with_kernel(Recorder& recorder, Nanos recorded, Nanos used) {
    if (used < recorded + 200 * millisecond || recorded > used / 3 * 2) return;
    recorder.warn("missing time", fmt::format("The program used {:.2f} s of processor time, of which {:.2f} s is in "
                                              "the profile. The rest went to creating and ending "
                                              "processes and threads, or to ones that could not be followed.",
                                              to_seconds(used), to_seconds(recorded)));
}

std::unique_ptr<Collector> collector_for(const RunContext& context, const Launch& launch) {
    auto collector =
        std::make_unique<Collector>(context.recorder, context.options, launch.ticks, context.causal, context.events);
    wire::Control& control = collector->server().session().control;
    control.python = context.options.python;
    launch.plugin_folder.copy(control.plugin_folder.data(), control.plugin_folder.size() - 1);
    return collector;
}

// Tells the guardian of the processes that it will have to leave.
class GuardianNews final : public Source {
public:
    explicit GuardianNews(Guardian& guardian) : guardian_(guardian) {}
    void admit(const Process& process) override { guardian_.remember(process.pid); }

private:
    Guardian& guardian_;
};

// Returns whether the process lives on.
bool stay_attached(const RunContext& context, Collector& collector, Watch& watch) {
    const int pid = context.options.pid;
    const bool goes_by_all = context.options.wait_children || collector.registry().find(pid) == nullptr;
    const auto alive = [&] {
        return goes_by_all ? !collector.registry().processes().empty() : collector.registry().find(pid) != nullptr;
    };
    while (alive() && !watch.expired() && context.signals.interruptions() == 0) watch.work(0);
    const bool lives_on = alive();
    const Nanos stopped = read_clock();
    if (context.causal != nullptr) context.causal->end_run(stopped, false);
    watch.finish(stopped);
    return lives_on;
}

Program start_program(const RunContext& context, const Launch& launch, Collector& collector) {
    Program program(launch.executable, context.options.command,
                    {launch.preload_path.c_str(), collector.server().ticket()}, context.signals.inheritance());
    if (context.ranks != nullptr) {
        HostRanks::leave_process_group();
        recording::Rank rank = context.ranks->place().record;
        rank.pid = program.pid();
        context.recorder.writer().write(rank);
    }
    collector.follow(program.pid(), true);
    const Nanos now = read_clock();
    if (launch.executable.kind == wire::ExecutableKind::preloadable) {
        collector.execs().expect({now, 0, 0, program.pid(), launch.executable.kind}, launch.executable.path);
    } else {
        collector.execs().follow_from_exec(program.pid(), launch.executable.kind, launch.executable.path, now);
    }
    return program;
}

}  // namespace

Ending run_program(const RunContext& context, const Launch& launch) {
    const Options& options = context.options;
    const Nanos recorded_before = context.recorder.processor_time();
    auto collector = collector_for(context, launch);
    Program program = start_program(context, launch, *collector);
    Watch watch(context, *collector);
    if (context.causal != nullptr) context.causal->begin_run(collector->server().session(), watch.start());
    program.release();

    const wire::Ticket ticket = collector->server().whole_ticket();
    const auto guests_run = [&] {
        const std::optional<Ending> own = program.ending();
        return context.ranks != nullptr &&
               context.ranks->serve(ticket.socket_name.data(), own ? std::optional(own->status) : std::nullopt);
    };
    while ((guests_run() || !program.ending()) && !watch.expired()) watch.work(program.ending() ? 0 : program.pid());
    Nanos stopped = read_clock();
    const std::optional<Ending> ending = program.ending();
    if (ending) stopped = handle_survivors(context, *collector, watch, stopped);
    const bool whole = ending && options.delay == 0;
    if (context.causal != nullptr)
        context.causal->end_run(stopped, whole && ending->signal == 0 && context.signals.interruptions() == 0);
    watch.finish(stopped, whole ? std::optional(ending->usage) : std::nullopt);
    // Pauses use processor time too.
    if (whole && context.causal == nullptr && options.samples() && options.samples_throughout()) {
        compare_with_kernel(context.recorder, context.recorder.processor_time() - recorded_before,
                            ending->processor_time);
    }

    // Without a collector the runtime switches itself off, and the program runs on at full speed.
    collector.reset();
    Ending last = context.signals.wait_for(program, [&] {
        guests_run();
        context.recorder.writer().flush();
    });
    last.outlived_recording = !ending;
    return last;
}

bool sample_attached(const RunContext& context) {
    Collector collector(context.recorder, context.options, std::nullopt, nullptr, context.events);
    attach_from_outside(collector, context.recorder, context.options);
    Watch watch(context, collector);
    return stay_attached(context, collector, watch);
}

bool run_attached(const RunContext& context, const Launch& launch, Guardian& guardian) {
    auto collector = collector_for(context, launch);
    collector->add(std::make_unique<GuardianNews>(guardian));
    if (context.causal != nullptr) {
        context.causal->begin_run(collector->server().session(), read_clock());
        context.causal->put_off_start(UINT64_MAX);
    }
    context.show_status("attaching");
    attach_from_inside(*collector, context.recorder, guardian, context.options, [&] {
        context.signals.relay(
            0, [](int) { return false; }, 0);
        return context.signals.interruptions() != 0;
    });
    Watch watch(context, *collector);
    if (context.causal != nullptr) context.causal->put_off_start(watch.start());
    const bool lives_on = stay_attached(context, *collector, watch);
    collector.reset();
    if (const std::string problem = guardian.leave(); !problem.empty()) context.recorder.warn("leaving", problem);
    return lives_on;
}

}  // namespace fulcrum::collect
