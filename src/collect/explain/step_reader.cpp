#include "collect/explain/step_reader.h"

#include "collect/launch/ring_reader.h"

namespace fulcrum::collect {

using wire::StepRing;

StepReader::StepReader(Run& run) : run_(run) {
    run.server->session().control.explains = true;
    // A thread whose ring is half full rings the doorbell.
    run.rings->answer_requests();
}

void StepReader::admit(const Process& process) { pids_[process.key] = {process.pid, process.own_pid}; }

template <class Visit>
void StepReader::for_each_ring(Visit visit) {
    SessionServer& server = *run_.server;
    for (size_t index = 0, used = server.rings_used(); index < used; ++index) {
        const uint32_t key = server.session().control.ring_owners[index];
        wire::Ring* ring = key != 0 && pids_.contains(key) ? server.ring(index) : nullptr;
        if (ring == nullptr) continue;
        by_ring_.resize(std::max(by_ring_.size(), index + 1));
        visit(wire::step_ring_after(*ring), by_ring_[index], key);
    }
}

void StepReader::step(Nanos now, bool /*has_drained*/) {
    for_each_ring([&](StepRing& ring, Strand& strand, uint32_t key) { read(ring, strand, key); });
    slow_requests_.settle(now);
}

void StepReader::end_processes(const std::set<uint32_t>& keys) {
    for_each_ring([&](StepRing& ring, Strand& strand, uint32_t key) {
        if (!keys.contains(key)) return;
        read_last(ring, strand, key);
        ring.pending.clear();
        ring.written = ring.read = 0;
    });
    for (const uint32_t key : keys) pids_.erase(key);
}

void StepReader::flush(Nanos /*now*/) {
    recording::Writer& writer = run_.recorder.writer();
    for (Strand& strand : by_ring_) {
        // Once its earlier blocks are dropped, only an empty one tells of a thread that takes no steps.
        if (!strand.empty() || (writer.drops_old_events() && strand.goes_on())) writer.write(strand.take());
    }
}

void StepReader::write_unfinished() {
    for_each_ring([&](const StepRing& ring, Strand copy, uint32_t key) {
        // Otherwise the steps before it are not in the file.
        if (copy.goes_on() && ring.read == ring.written) add_pending(ring, copy, key);
        write(copy);
    });
}

void StepReader::finish(const RunEnd& /*end*/) {
    for_each_ring([&](StepRing& ring, Strand& strand, uint32_t key) { read_last(ring, strand, key); });
    pids_.clear();
}

void StepReader::read(StepRing& ring, Strand& strand, uint32_t key) {
    if (!ring.drain([&](const wire::Step& step) { add(strand, step, key); })) run_.recorder.count_lost(1);
    if (ring.lost.load(std::memory_order_relaxed) != 0) run_.recorder.count_lost(ring.lost.exchange(0));
}

void StepReader::read_last(StepRing& ring, Strand& strand, uint32_t key) {
    read(ring, strand, key);
    add_pending(ring, strand, key);
    write(strand);
    strand = {};
}

void StepReader::add_pending(const StepRing& ring, Strand& strand, uint32_t key) {
    std::optional<wire::Step> pending = ring.pending.look();
    if (!pending || pending->began < strand.time() || pending->kind == wire::StepKind::began) return;
    pending->ended = pending->began;
    pending->flags |= wire::step_flag::unfinished;
    add(strand, *pending, key);
}

void StepReader::add(Strand& strand, const wire::Step& step, uint32_t key) {
    Recorder& recorder = run_.recorder;
    if (step.kind == wire::StepKind::began) {
        write(strand);
        strand = {++strand_count_, pids_.at(key).first, pids_.at(key).second, recorder.origin()};
    }
    if (!strand.is_in_use() || step.kind > wire::last_recorded_step) return recorder.count_lost(1);
    if (step.kind == wire::StepKind::device_work) {
        wire::Step work = step;
        work.other = saturating_sub(step.other, recorder.origin());
        return strand.add(work);
    }
    // Before --delay has passed, only who is there and how they are connected is kept.
    if (!recorder.in_window(step.ended) && !wire::outlasts_its_time(step.kind, step.flags)) return;
    slow_requests_.add(strand.id(), step);
    strand.add(step);
    if (strand.is_full()) write(strand);
}

void StepReader::write(Strand& strand) {
    if (!strand.empty()) run_.recorder.writer().write(strand.take());
}

}  // namespace fulcrum::collect
