// One kind of data that a run collects. A mode is a list of sources: see modes.cpp.
#pragma once

#include <poll.h>
#include <sys/resource.h>

#include "collect/event_bytes.h"
#include "collect/launch/session_server.h"
#include "collect/metrics/pfm/event_codes.h"
#include "collect/options.h"
#include "collect/registry/registry.h"

namespace fulcrum::collect {

class CausalMode;
class ClueReader;
class RemoteUnwinder;
class RingReader;

// How often the collector works. Each time it wakes it may take a processor that an experiment needs.
struct Pace {
    Nanos drain_interval;
    Nanos remote_period;  // Of samples with copied stacks, which are dear.
    Nanos rest_per_work;  // For polls of /proc.
};

// Something that has just happened, and that a flight recorder should save.
struct Incident {
    enum Kind : uint8_t { crash, slow_request } kind;
    std::string clause;
};

// What the sources of one run share.
struct Run {
    const Options& options;
    Recorder& recorder;
    Registry& registry;
    RemoteUnwinder& unwinder;
    ClueReader& clues;
    Pace pace;
    CausalMode* causal = nullptr;
    // Both null when an attached process is sampled, since there is no runtime then.
    SessionServer* server = nullptr;
    RingReader* rings = nullptr;
    bool has_met_device = false;
    // Processor time, by the processors that its thread was allowed.
    std::map<std::vector<uint32_t>, Nanos> time_by_affinity = {};

    std::vector<Incident> incidents = {};

    // Puts a plan where the runtime can read it. Warns if there is no room.
    SharedRings share_plan(std::span<const uint8_t> plan, const Process& first) const;
};

struct RunEnd {
    Nanos time;
    std::optional<rusage> usage = {};  // If the recording covered the whole program.
};

// A ring, and what the events in it have said so far.
struct ThreadRing {
    size_t index = 0;
    wire::Ring* memory = nullptr;
    int tid = 0;
    std::vector<const Module*> modules = {};
    std::vector<const PythonFunction*> python_functions = {};
    bool is_leaving = false;  // For another program, or to be sampled remotely.

    const Module* module_of(wire::Frame frame) const {
        return frame.module < modules.size() ? modules[frame.module] : nullptr;
    }
};

// An event from the runtime, for `take_as`.
struct RingEvent {
    Process& process;
    ThreadRing& ring;
    wire::EventType type;
    std::string_view bytes;

    // Null if the ring has told of none.
    Thread* thread() const { return process.find_thread(ring.tid); }
};

// Its constructor takes the Run, and tells the runtime what to do through the server's shared memory.
// Everything is called on the collector's main thread, source after source in the order of the mode's list.
class Source {
public:
    virtual ~Source() = default;

    // The launched program, before it runs, or the process that is attached to.
    virtual void follow(int /*pid*/, bool /*from_exec*/) {}
    // A process has joined with the runtime.
    virtual void admit(const Process& /*process*/) {}
    // The processes with these keys are gone, and their rings are about to go to others.
    virtual void end_processes(const std::set<uint32_t>& /*keys*/) {}

    // False for an event that is not this source's, or that makes no sense.
    virtual bool take(const RingEvent& /*event*/) { return false; }
    // The probes for a module, or zeros. Asked once for each, after RingReader::answer_requests.
    virtual SharedRings plan_for(const Module& /*module*/, bool /*is_program*/, const Process& /*first*/) { return {}; }
    // The ring will next be another thread's.
    virtual void release(const ThreadRing& /*ring*/) {}

    // Adds what should wake the collector, and returns when it must be awake anyway.
    virtual Nanos wake_for(std::vector<pollfd>& /*watched*/) const { return UINT64_MAX; }
    // The longest that its buffers can go without a drain.
    virtual Nanos drain_interval() const { return UINT64_MAX; }

    // Reads its buffers: every few milliseconds, and at the end.
    virtual void drain(Nanos /*now*/) {}
    // Whenever the collector wakes, after the drain if one was due.
    virtual void step(Nanos /*now*/, bool /*has_drained*/) {}
    // Writes what it holds back, a few times a second, so that little is lost if fulcrum is killed.
    virtual void flush(Nanos /*now*/) {}
    // After a flush, for a copy that ends now: writes what is in progress to the trace, as if it were cut short.
    virtual void write_unfinished() {}
    virtual void finish(const RunEnd& /*end*/) {}
};

using Sources = std::vector<std::unique_ptr<Source>>;

}  // namespace fulcrum::collect
