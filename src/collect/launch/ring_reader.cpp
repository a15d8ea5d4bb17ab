#include "collect/launch/ring_reader.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "collect/job/launcher.h"

namespace fulcrum::collect {

void RingReader::add_to_poll(std::vector<pollfd>& watched) const {
    if (doorbell_) watched.push_back({doorbell_->descriptor(), POLLIN, 0});
    server_.add_to_poll(watched);
}

void RingReader::admit_processes() {
    if (doorbell_) doorbell_->answer(true);
    server_.admit([&](const Arrival& arrival) {
        // The old program's last events are still in its rings.
        if (const Process* before = registry_.find(arrival.pid)) drain(*before);
        const Nanos now = read_clock();
        if (arrival.traced) {
            execs_.arrived(arrival.pid, now);
            return execs_.expect({now + 1, 0, 0, arrival.pid, wire::ExecutableKind::traced}, program_of(arrival.pid));
        }
        if (arrival.has_left) {
            recorder_.count_lost(1);
            recorder_.warn("processes that did not join",
                           "A program was not profiled: it was killed as it started, or it went on alone after fulcrum "
                           "had been stopped for 2 s or held up for 30 s.");
        }
        Process& process = registry_.begin_process(arrival.pid, arrival.key, now);
        process.has_runtime = true;
        // Any of its threads may be the first to speak.
        if (is_attached_ && arrival.after_exec) process.name = read_line(proc_path(arrival.pid, "comm"));
        if (const auto place = rank_of(arrival.pid)) recorder_.writer().write(process.launched_as = place->record);
        process.own_pid = process.jit.own_pid = arrival.pid_inside;
        if (arrival.after_exec) recorder_.command(arrival.pid, arrival.time, arrival.command, false);
        for (const auto& source : sources_) source->admit(process);
        if (arrival.after_exec) process.ran_before_exec = execs_.arrived(arrival.pid, arrival.time);
    });
}

size_t RingReader::rings_used() {
    while (rings_.size() < server_.rings_used()) rings_.push_back({rings_.size()});
    return rings_.size();
}

void RingReader::release(ThreadRing& ring) {
    for (const auto& source : sources_) source->release(ring);
    ring = {ring.index, ring.memory};
}

void RingReader::drain() {
    auto& owners = server_.session().control.ring_owners;
    const std::set<uint32_t> ended = registry_.take_ended_keys();
    if (!ended.empty()) {
        for (const auto& source : sources_) source->end_processes(ended);
        registry_.forget(ended);
    }
    for (size_t index = 0, used = rings_used(); index < used; ++index) {
        const uint32_t key = owners[index];
        if (Process* process = key != 0 ? registry_.find_by_key(key) : nullptr) {
            drain_ring(index, *process);
        } else if (wire::Ring* ring = ended.contains(key) ? server_.ring(index) : nullptr) {
            ring->reset();
            rings_[index].memory = ring;
            release(rings_[index]);
            rings_[index].memory = nullptr;
            owners[index] = 0;
        }
    }
}

void RingReader::drain(const Process& process) {
    for (size_t index = 0, used = rings_used(); process.key != 0 && index < used; ++index) {
        if (server_.session().control.ring_owners[index] == process.key)
            drain_ring(index, *registry_.find(process.pid));
    }
}

void RingReader::drain_ring(size_t index, Process& process) {
    wire::Ring* ring = server_.ring(index);
    if (ring == nullptr || !process.has_runtime) return;
    rings_[index].memory = ring;
    uint64_t senseless = 0;
    const bool sound = ring->drain([&](wire::EventType type, std::span<const std::byte> bytes) {
        const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        if (!take({process, rings_[index], type, text})) ++senseless;
    });
    recorder_.count_lost(ring->take_lost() + senseless + (sound ? 0 : 1));
    if (!sound) {
        recorder_.warn("overwritten buffers",
                       fmt::format("{} wrote over the profiler's memory, and some samples were lost. "
                                   "That suggests a stray pointer in it.",
                                   process.name));
    }
}

void RingReader::report_absentees() {
    const wire::Control& control = server_.session().control;
    if (const uint32_t unheard = control.children_unheard) {
        recorder_.count_lost(unheard);
        recorder_.warn("processes that did not join",
                       fmt::format("{} forked processes were not profiled, since a sandbox or a limit kept them from "
                                   "opening a socket to fulcrum.",
                                   unheard));
    }
    if (const uint32_t left_out = control.threads_without_ring) {
        recorder_.warn("threads without buffers",
                       fmt::format("{} threads were not profiled, for lack of address space or mappings. "
                                   "Raise `ulimit -v`, `ulimit -f` and vm.max_map_count.",
                                   left_out));
    }
}

}  // namespace fulcrum::collect
