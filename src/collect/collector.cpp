#include "collect/collector.h"

#include "base/clock.h"
#include "collect/modes.h"

namespace fulcrum::collect {
namespace {

constexpr Nanos census_interval = 50 * millisecond;
constexpr Nanos flush_interval = 250 * millisecond;

}  // namespace

Collector::Collector(Recorder& recorder, const Options& options, std::optional<wire::TickSource> ticks,
                     CausalMode* causal, const std::vector<EventCode>& events)
    : registry_(recorder, pace_of(options).remote_period, options.trace.has_value()),
      unwinder_(recorder, options.python),
      clues_(recorder),
      run_{options, recorder, registry_, unwinder_, clues_, pace_of(options), causal},
      remote_(recorder, registry_, unwinder_, options.seeks_causes() ? &clues_ : nullptr, run_.pace.remote_period),
      execs_(recorder, registry_, remote_, options),
      census_(recorder, registry_, remote_, options),
      random_(read_clock()) {
    if (ticks) {
        run_.server = &server_.emplace(*ticks, options.samples() ? options.period : 0, options.causal.has_value(),
                                       options.trace     ? wire::SecondRing::trace
                                       : options.explain ? wire::SecondRing::steps
                                                         : wire::SecondRing::none);
        run_.rings = &rings_.emplace(run_, execs_, sources_);
    }
    sources_ = sources_of(run_, events);
}

void Collector::follow(int pid, bool from_exec) {
    for (const auto& source : sources_) source->follow(pid, from_exec);
}

void Collector::prepare(const Module& module, bool is_program, const Process& first) {
    const wire::ProbeTable::Modules wanted =
        run_.options.trace ? wire::ProbeTable::all : server_->session().causal.probes.wanted_in;
    if (wanted == wire::ProbeTable::all || (wanted == wire::ProbeTable::programs && is_program))
        rings_->plan_for(module, is_program, first);
}

void Collector::sleep(int wake, Nanos until) {
    std::vector<pollfd> watched = {{wake, POLLIN, 0}};
    if (rings_) rings_->add_to_poll(watched);
    remote_.add_to_poll(watched);
    for (const auto& source : sources_) until = std::min(until, source->wake_for(watched));
    const timespec timeout = to_timespec(saturating_sub(until, read_clock()));
    if (ppoll(watched.data(), watched.size(), &timeout, nullptr) > 0 && rings_) rings_->admit_processes();
}

void Collector::work(int wake, Nanos until) {
    sleep(wake, std::min(until, next_drain_));
    const Nanos now = read_clock();
    const bool drains = now >= next_drain_;
    if (!drains && remote_.is_urgent()) remote_.drain(now);
    if (drains) {
        if (server_) server_->listen_where_asked([&](int pid) { return registry_.find(pid) != nullptr; }, now);
        drain(now);
        next_drain_ = next_drain_after(now);
    } else if (rings_ && rings_->answers_requests()) {
        // A thread may be waiting for a plan, and a phase must have all of its own ticks by its end.
        rings_->drain();
    }
    for (const auto& source : sources_) source->step(now, drains);
    if (drains && now >= next_census_) take_census(now);
    if (now >= next_flush_) {
        for (const auto& source : sources_) source->flush(now);
        run_.recorder.flush(now);
        next_flush_ = now + flush_interval;
    }
}

void Collector::drain(Nanos now) {
    if (rings_) rings_->drain();
    execs_.check(now);
    remote_.drain(now);
    for (const auto& source : sources_) source->drain(now);
}

Nanos Collector::next_drain_after(Nanos now) {
    Nanos interval = run_.pace.drain_interval;
    // The smallest ring of the kernel's holds seven copied stacks, and one of ours fifteen of the deepest.
    if (remote_.in_use()) interval = std::min(interval, 4 * run_.pace.remote_period);
    for (const auto& source : sources_) interval = std::min(interval, source->drain_interval());
    // At random, so that polls cannot fall in step with the program's rounds.
    return now + interval / 2 + random_() % interval;
}

void Collector::take_census(Nanos now) {
    const Nanos used_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    for (const int pid : census_.take(now)) {
        if (rings_) rings_->drain(*registry_.find(pid));
        remote_.drain(read_clock());
        registry_.end_process(pid, now);
    }
    const Nanos used = read_clock(CLOCK_THREAD_CPUTIME_ID) - used_before;
    next_census_ = now + std::clamp(used * run_.pace.rest_per_work, census_interval, second);
}

std::vector<int> Collector::settle() {
    const Nanos deadline = read_clock() + 100 * millisecond;
    if (rings_) rings_->admit_processes();
    while (server_ && server_->expects_arrivals() && read_clock() < deadline) work(-1, deadline);
    drain(read_clock());
    take_census(read_clock());
    execs_.check(read_clock());
    std::vector<int> alive = execs_.expected_pids();
    for (const auto& [pid, process] : registry_.processes()) {
        if (std::ranges::find(alive, pid) == alive.end()) alive.push_back(pid);
    }
    return alive;
}

void Collector::finish(const RunEnd& end) {
    drain(read_clock());
    for (const auto& source : sources_) source->finish(end);
    const Nanos now = read_clock();
    while (!registry_.processes().empty()) registry_.end_process(registry_.processes().begin()->first, now);
    if (rings_) rings_->report_absentees();
}

}  // namespace fulcrum::collect
