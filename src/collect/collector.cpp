#include "collect/collector.h"

#include <fmt/core.h>

#include "base/clock.h"

namespace fulcrum::collect {
namespace {

// Stack copies are dear, and no experiment needs them.
constexpr Nanos causal_outside_period = 2500 * microsecond;
constexpr Nanos census_interval = 50 * millisecond;
// A thread that does nothing but call fills its trace ring in 2 ms.
constexpr Nanos busy_trace_interval = 100 * microsecond;
constexpr Nanos flush_interval = 250 * millisecond;

}  // namespace

Collector::Collector(Recorder& recorder, const Options& options, std::optional<wire::TickSource> ticks,
                     ExperimentHooks* hooks)
    : recorder_(recorder),
      hooks_(hooks),
      outside_period_(hooks != nullptr ? std::max(options.period, causal_outside_period) : options.period),
      tasks_(recorder, outside_period_),
      unwinder_(recorder),
      outside_(recorder, tasks_, unwinder_, outside_period_),
      waits_(recorder, tasks_, unwinder_),
      execs_(recorder, tasks_, outside_, options),
      census_(recorder, tasks_, outside_, options),
      random_(read_clock()),
      drain_interval_(std::min(10 * millisecond, 20 * options.period)) {
    // Each time the collector wakes it may take a processor that an experiment needs.
    if (hooks != nullptr) drain_interval_ *= 3;
    // Pauses would be in a causal run's figures.
    if (!options.causal && !options.coverage)
        metrics_.emplace(recorder, tasks_, options.pid == 0 && options.delay == 0);
    if (!ticks) return;
    server_.emplace(*ticks, options.samples() ? options.period : 0, hooks != nullptr, options.trace.has_value());
    if (options.trace) tracer_.emplace(recorder, *server_, *options.trace);
    if (options.coverage) coverage_.emplace(recorder, *server_, options);
    if (hooks != nullptr || coverage_) doorbell_.emplace(server_->session().control.trace.doorbell);
    rings_.emplace(*server_, recorder, tasks_, execs_, hooks, tracer_ ? &*tracer_ : nullptr,
                   coverage_ ? &*coverage_ : nullptr);
}

void Collector::count_events(const std::vector<EventCode>& codes, int pid, bool from_exec) {
    // A ring holds a hundred or so of their samples.
    if (!codes.empty()) drain_interval_ = std::min(drain_interval_, 2 * millisecond);
    for (const EventCode& code : codes)
        events_.emplace_back(recorder_, tasks_, unwinder_, code, events_.size() + 1).follow(pid, from_exec);
}

void Collector::work(int wake, Nanos until) {
    std::vector<pollfd> watched = {{wake, POLLIN, 0}};
    if (tracer_) watched.push_back({tracer_->doorbell(), POLLIN, 0});
    if (doorbell_) watched.push_back({doorbell_->descriptor(), POLLIN, 0});
    if (server_) server_->add_to_poll(watched);
    if (hooks_ != nullptr) hooks_->add_to_poll(watched);
    const Nanos rest =
        saturating_sub(std::min({until, next_drain_, hooks_ != nullptr ? next_step_ : until}), read_clock());
    const timespec timeout = to_timespec(tracer_ && tracer_->is_busy() ? std::min(rest, busy_trace_interval) : rest);
    const int ready = ppoll(watched.data(), watched.size(), &timeout, nullptr);
    if (ready > 0 && doorbell_) doorbell_->answer(true);
    if (ready > 0 && rings_) rings_->admit_processes();

    const Nanos now = read_clock();
    const bool drains = now >= next_drain_;
    if (drains) {
        if (server_) server_->listen_where_asked([&](int pid) { return tasks_.find(pid) != nullptr; }, now);
        drain(now);
        if (recorder_.takes_samples()) waits_.poll_if_due(now, rest_per_work());
        if (now >= next_census_) take_census(now);
        if (metrics_ && tracer_ && tracer_->has_met_device()) metrics_->watch_devices();
        if (metrics_) metrics_->poll_if_due(now);
        // The smallest ring of the kernel's holds seven copied stacks, and one of ours fifteen of the deepest.
        const Nanos interval = outside_.in_use() ? std::min(drain_interval_, 4 * outside_period_) : drain_interval_;
        // At random, so that polls cannot fall in step with the program's rounds.
        next_drain_ = now + interval / 2 + random_() % interval;
    } else if (tracer_) {
        tracer_->drain({});
    } else if (doorbell_ && rings_) {
        // A thread may be waiting for a plan, and a phase must have all of its own ticks by its end.
        rings_->drain();
    }
    if (hooks_ != nullptr) next_step_ = hooks_->step(read_clock());
    if (rings_ && (drains || hooks_ != nullptr)) rings_->choose_ticks();
    if (coverage_) coverage_->work(now);
    if (now >= next_flush_) {
        if (tracer_) tracer_->flush();
        for (EventSampler& event : events_) event.write_count(now);
        recorder_.flush(now);
        next_flush_ = now + flush_interval;
    }
}

void Collector::drain(Nanos now) {
    if (rings_) rings_->drain();
    execs_.check(now);
    outside_.drain(now);
    for (EventSampler& event : events_) event.drain(now);
}

void Collector::take_census(Nanos now) {
    const Nanos used_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    for (const int pid : census_.take(now)) {
        if (rings_) rings_->drain(*tasks_.find(pid));
        outside_.drain(read_clock());
        tasks_.end_process(pid, now);
    }
    next_census_ = now + std::clamp((read_clock(CLOCK_THREAD_CPUTIME_ID) - used_before) * rest_per_work(),
                                    census_interval, second);
}

std::vector<int> Collector::settle() {
    const Nanos deadline = read_clock() + 100 * millisecond;
    if (rings_) rings_->admit_processes();
    while (server_ && server_->expects_arrivals() && read_clock() < deadline) work(-1, deadline);
    drain(read_clock());
    take_census(read_clock());
    execs_.check(read_clock());
    std::vector<int> alive = execs_.expected_pids();
    for (const auto& [pid, process] : tasks_.processes()) {
        if (std::ranges::find(alive, pid) == alive.end()) alive.push_back(pid);
    }
    return alive;
}

void Collector::finish(Nanos stopped) {
    drain(read_clock());
    if (tracer_) tracer_->finish(stopped);
    if (coverage_) coverage_->finish();
    if (metrics_) metrics_->poll(stopped);
    for (EventSampler& event : events_) event.write_count(stopped);
    if (recorder_.takes_samples()) waits_.poll_all();
    const Nanos now = read_clock();
    while (!tasks_.processes().empty()) tasks_.end_process(tasks_.processes().begin()->first, now);
    if (const uint32_t unheard = server_ ? server_->session().control.children_unheard.load() : 0) {
        recorder_.count_lost(unheard);
        recorder_.warn("processes that did not join",
                       fmt::format("{} forked processes were not profiled, since a sandbox or a limit kept them from "
                                   "opening a socket to fulcrum.",
                                   unheard));
    }
    if (const uint32_t left_out = server_ ? server_->session().control.threads_without_ring.load() : 0) {
        recorder_.warn("threads without buffers",
                       fmt::format("{} threads were not profiled, for lack of address space or mappings. "
                                   "Raise `ulimit -v`, `ulimit -f` and vm.max_map_count.",
                                   left_out));
    }
}

}  // namespace fulcrum::collect
