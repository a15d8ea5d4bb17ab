#include "collect/trace/tracer.h"

#include <queue>

#include "base/clock.h"

namespace fulcrum::collect {

Tracer::Tracer(Run& run)
    : run_(run),
      recorder_(run.recorder),
      server_(*run.server),
      control_(server_.session().control.trace),
      begins_stopped_(run.options.trace->stopped),
      choice_(*run.options.trace),
      functions_(recorder_, control_, !run.options.trace->every_call),
      plans_(recorder_, server_, choice_, functions_, run.options.pid != 0),
      sites_(recorder_.writer()),
      clock_(recorder_.origin()),
      plugins_(recorder_, clock_, choice_),
      handler_([this](SlotReader& from, const Event& event) { return take_event(from, event); }),
      doorbell_(control_.doorbell) {
    const TraceOptions& options = *run.options.trace;
    control_.enabled = true;
    control_.locks = options.locks;
    control_.io = options.io;
    control_.memory = options.memory;
    control_.begins_stopped = options.stopped;
    recorder_.writer().write(recording::TraceSettings{{}, options.sample, options.locks, options.io, options.memory});
    if (!ticks_are_steady()) {
        recorder_.warn("machine",
                       "The kernel does not trust this machine's time-stamp counter, which probes read, so times "
                       "may be wrong, above all across threads. Counts are right.");
    }
}

void Tracer::admit(const Process& process) {
    processes_.try_emplace(process.key, recorder_, sites_, process.pid, process.key).first->second.is_attached =
        run_.options.pid != 0;
}

SharedRings Tracer::plan_for(const Module& module, bool is_program, const Process& /*first*/) {
    const SharedPlan& plan = plans_.of(module, is_program);
    return {plan.first_ring, plan.rings};
}

Nanos Tracer::wake_for(std::vector<pollfd>& watched) const {
    // A thread that does nothing but call fills its trace ring in 2 ms.
    constexpr Nanos busy_interval = 100 * microsecond;
    watched.push_back({doorbell_.descriptor(), POLLIN, 0});
    return busy_ ? read_clock() + busy_interval : UINT64_MAX;
}

void Tracer::step(Nanos /*now*/, bool has_drained) {
    if (!has_drained) read({});
    run_.has_met_device = plugins_.has_met_device();
}

void Tracer::find_rings() {
    const wire::Control& control = server_.session().control;
    for (size_t index = 0, used = server_.rings_used(); index < used; ++index) {
        const auto owner = readers_.contains(index) ? processes_.end() : processes_.find(control.ring_owners[index]);
        if (wire::Ring* ring = owner != processes_.end() ? server_.ring(index) : nullptr)
            readers_.try_emplace(index, wire::trace_ring_after(*ring), owner->second, clock_, functions_, handler_);
    }
}

// Each ring is read as far as its next ordered slot, and then the earliest of those is taken.
void Tracer::read_in_order(Nanos horizon, const std::set<uint32_t>& ended) {
    // A start or a stop affects other threads' calls too, so while one is on its way every slot is ordered.
    const bool strict = control_.switches != switches_seen_;
    using Waiting = std::pair<Nanos, SlotReader*>;
    std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> waiting;
    const auto advance = [&](SlotReader& reader, Nanos bound) {
        std::optional<Nanos> next;
        do {
            next = reader.read({bound, strict ? bound : horizon, window_start()});
        } while (!next && reader.skip_hole(horizon, ended.contains(reader.process().key)));
        if (next && *next <= horizon) waiting.emplace(*next, &reader);
    };
    for (auto& [index, reader] : readers_) advance(reader, 0);
    while (!waiting.empty()) {
        SlotReader& first = *waiting.top().second;
        waiting.pop();
        advance(first, waiting.empty() ? horizon : waiting.top().first);
    }
}

void Tracer::read(const std::set<uint32_t>& ended) {
    doorbell_.answer(!busy_);
    const Nanos horizon = clock_.synchronise();
    find_rings();
    uint64_t slots = 0;
    for (const auto& [index, reader] : readers_) slots -= reader.position();
    read_in_order(horizon, ended);
    for (auto& [index, reader] : readers_) {
        slots += reader.position();
        recorder_.count_lost(reader.take_lost());
    }
    constexpr Nanos busy_between_slots = 500;
    busy_ = slots * busy_between_slots > horizon - std::exchange(drained_at_, horizon);
    for (const uint32_t key : ended) end_process(key, horizon);
}

void Tracer::end_process(uint32_t key, Nanos time) {
    const auto found = processes_.find(key);
    if (found == processes_.end()) return;
    TracedProcess& process = found->second;
    for_each_thread(&process, [&](TracedThread& thread) {
        thread.reach(process.left_at.value_or(time), window_start());
        thread.end(process.left_at ? TracedThread::Ending::with_process : TracedThread::Ending::not_seen);
    });
    for (auto next = readers_.begin(); next != readers_.end();) {
        const bool is_its = &next->second.process() == &process;
        if (is_its) next->second.reset();
        next = is_its ? readers_.erase(next) : std::next(next);
    }
    recorder_.writer().write(recording::ImageEnded{{}, key, process.is_replaced});
    processes_.erase(found);
}

void Tracer::flush(Nanos /*now*/) {
    for_each_thread(nullptr, [](TracedThread& thread) { thread.flush(); });
}

void Tracer::write_unfinished() {
    for_each_thread(nullptr, [&](TracedThread& thread) { thread.write_unfinished(drained_at_); });
}

void Tracer::finish(const RunEnd& end) {
    const Nanos time = saturating_sub(end.time, recorder_.origin());
    // Their rings stay as they are, since they may still be writing.
    for (auto& [index, reader] : readers_) {
        if (!reader.thread()) continue;
        reader.thread()->reach(reader.process().left_at.value_or(time), window_start());
        reader.thread()->end(TracedThread::Ending::not_seen);
        reader.thread().reset();
    }
    plans_.finish();
    if (!plans_.module_with_kernels().empty() && !plugins_.has_met_device())
        recorder_.warn("devices",
                       plans_.module_with_kernels() +
                           " has kernels for a GPU, but no device was started, so only host code is in the trace. If "
                           "it should have used one, the driver may be missing or too old: see `fulcrum doctor`.");
    if (begins_stopped_ && !anyone_started_)
        recorder_.warn("starts",
                       "With --stopped nothing is recorded until FULCRUM_START(), which the program never called.",
                       true);
}

}  // namespace fulcrum::collect
