// Reads the runtime's events from the rings. Whatever is there may have been scribbled on by the program.
#pragma once

#include "collect/experiment_hooks.h"
#include "collect/launch/exec_watch.h"
#include "collect/launch/perf_ticks.h"
#include "collect/launch/session_server.h"

namespace fulcrum::collect {

class CoverageRun;
class Tracer;

class RingReader {
public:
    RingReader(SessionServer& server, Recorder& recorder, Tasks& tasks, ExecWatch& execs, ExperimentHooks* hooks,
               Tracer* tracer, CoverageRun* coverage)
        : server_(server),
          recorder_(recorder),
          tasks_(tasks),
          execs_(execs),
          hooks_(hooks),
          tracer_(tracer),
          coverage_(coverage) {}

    void admit_processes();

    // Also frees the rings of processes that have ended.
    void drain();

    // Gives each thread the source of ticks that suits it now.
    void choose_ticks();

    // Only this process's rings.
    void drain(const Process& process);

private:
    struct RingState {
        int tid = 0;
        std::vector<const Module*> modules;
        wire::Ring* memory = nullptr;
        std::vector<const PythonFunction*> python_functions = {};
        std::vector<std::pair<size_t, uint64_t>> jit_frames = {};  // Of the last stack: depth and address.
        PerfTicks ticks = {};
        bool switches_often = false;
        bool is_leaving = false;  // For another program, or to be sampled from outside.

        const Module* module_of(unwind::Frame frame) const {
            return frame.module < modules.size() ? modules[frame.module] : nullptr;
        }
    };
    using Tail = std::span<const std::byte>;

    size_t rings_used();
    void drain_ring(size_t index, Process& process);
    // Each returns false for an event that makes no sense.
    bool take(Process& process, RingState& ring, wire::EventType type, Tail bytes);
    bool take(Process& process, RingState& ring, const wire::ThreadStart& event, Tail tail);
    static bool take(Process& process, RingState& ring, const wire::ThreadRename& event, Tail tail);
    bool take(Process& process, RingState& ring, const wire::ThreadEnd& event, Tail tail);
    bool take(Process& process, RingState& ring, const wire::ModuleSeen& event, Tail path);
    bool take(Process& process, RingState& ring, const wire::Sample& event, Tail frames);
    bool take(Process& process, RingState& ring, const wire::Exec& event, Tail path);
    bool take(Process& process, RingState& ring, const wire::ExecFailed& event, Tail tail);
    bool take(Process& process, RingState& ring, const wire::Counted& event, Tail targets);
    bool take(Process& process, RingState& ring, const wire::Sighted& event, Tail targets);
    template <class Event>
    bool count(const Event& event, Tail targets);
    bool take(Process& process, RingState& ring, const wire::FramesMet& event, Tail frames);
    bool take(Process& process, RingState& ring, const wire::PlanWanted& event, Tail path);
    bool take(Process& process, RingState& ring, const wire::PlanFailed& event, Tail tail);
    bool take(Process& process, RingState& ring, const wire::PluginWarning& event, Tail text);
    bool take(Process& process, RingState& ring, const wire::RankKnown& event, Tail tail);
    bool take(Process& process, RingState& ring, const wire::RegionMet& event, Tail name);
    static bool take(Process& process, RingState& ring, const wire::PythonFound& event, Tail tail);
    bool take(Process& process, RingState& ring, const wire::PythonCodeSeen& event, Tail code);
    bool take(Process& process, RingState& ring, const wire::KernelMet& event, Tail name);
    recording::Id id_of(Process& process, const RingState& ring, unwind::Frame frame);

    SessionServer& server_;
    Recorder& recorder_;
    Tasks& tasks_;
    ExecWatch& execs_;
    ExperimentHooks* hooks_;
    Tracer* tracer_;
    CoverageRun* coverage_;
    std::vector<RingState> rings_;
    std::map<const Module*, SharedRings> shared_plans_;
    Nanos time_switching_often_ = 0;
    bool warned_of_switches_ = false;
};

}  // namespace fulcrum::collect
