// What takes events: each analysis, the page's timeline, and each streamed export.
#pragma once

#include <array>

#include "analysis/mpi/mpi_listener.h"
#include "analysis/reader/recording.h"
#include "analysis/stream/events.h"
#include "analysis/stream/symbols.h"

namespace fulcrum::analysis {

// Each is named for the methods of Sink that it brings. Nothing is decoded that no sink wants.
enum class Event : uint8_t {
    samples,
    event_samples,
    calls,    // Their ends, and their probes.
    regions,  // Their ends.
    call_entries,
    region_entries,
    device_calls,  // Both ends of the devices' work, with each queue as a thread.
    device_work,
    spans,
    edges,
    library_calls,
    allocations,
    heap_samples,  // As allocations, and the faults in them.
    kernel_samples,
    counters,
    threads,
    notes,
    awaits,
    teams,
    kokkos,
    metrics,
    metric_points,
    coverage,
    steps,  // And the stacks of their sites.
    mpi,    // Those of MpiListener, which may come on another thread.
    count
};

using Events = std::vector<Event>;

// Recordings come one after another, each with its samples, metrics, devices' work and trace in that order. Edges
// between ranks come last. A thread's events of one kind come in order of time, and every call that is entered is left.
class Sink : public MpiListener {
public:
    // First for each recording, which lasts until `end_recording`.
    virtual Events begin_recording(const Recording& recording) = 0;
    virtual void end_recording(const Recording& /*recording*/) {}
    // Symbols::stacks is about to start again. This also comes after the last event.
    virtual void forget_stacks() {}

    virtual void sample(const Sample& /*sample*/) {}
    virtual void event_sample(const Sample& /*sample*/, recording::Id /*event*/) {}
    virtual void enter(const Call& /*call*/) {}
    virtual void leave(const Call& /*call*/) {}
    // What one probe cost, and the profiler's time that has been taken out of some calls.
    virtual void probes(uint32_t /*picoseconds*/, FineTime /*overhead*/) {}
    // The time from a call's unseen end to its thread's next probe.
    virtual void after_unseen_end(uint32_t /*function*/, Nanos /*time*/) {}
    // Its calls are missing from some moment on.
    virtual void throttled(uint32_t /*function*/) {}
    virtual void device_work(const DeviceWork& /*work*/) {}
    virtual void span(const Span& /*span*/) {}
    // It will have no more spans. It is forgotten if it is one of very many that nobody waited for.
    virtual void retire(const SyncObject& /*object*/, bool /*is_forgotten*/) {}
    virtual void edge(const Edge& /*edge*/) {}
    virtual void library_call(const LibraryCall& /*call*/) {}
    virtual void allocation(const Allocation& /*allocation*/) {}
    // `time` was spent on page faults in the block.
    virtual void faults_in(const Allocation& /*block*/, Nanos /*time*/) {}
    virtual void kernel_sample(std::string_view /*function*/) {}
    virtual void counted(uint32_t /*thread*/, const recording::Counted& /*burst*/) {}
    virtual void thread_change(const ThreadChange& /*change*/) {}
    virtual void note(const Note& /*note*/) {}
    virtual void await(const recording::Await& /*wait*/) {}
    virtual void team(const recording::Team& /*team*/) {}
    virtual void kokkos(const recording::KokkosUse& /*use*/) {}
    virtual void metrics(const recording::Metrics& /*reading*/) {}
    virtual void metric_point(const MetricPoint& /*point*/) {}
    virtual void coverage(recording::AnyRecord& /*record*/) {}
    virtual void steps(const recording::StepBlock& /*block*/) {}
    virtual void site_stack(const recording::SiteStack& /*site*/, uint32_t /*stack*/) {}
};

// The sinks that want each kind of event from the recording that is being read.
class Audience {
public:
    void add(Sink& sink, const Events& events) {
        for (const Event event : events) sinks_[static_cast<size_t>(event)].push_back(&sink);
    }
    const std::vector<Sink*>& of(Event event) const { return sinks_[static_cast<size_t>(event)]; }
    bool wants(Event event) const { return !of(event).empty(); }

private:
    std::array<std::vector<Sink*>, static_cast<size_t>(Event::count)> sinks_;
};

}  // namespace fulcrum::analysis
