// Reads the runtime's rings. What they say of processes, threads and modules goes into the registry, and every event
// goes to the sources.
#pragma once

#include "collect/launch/doorbell.h"
#include "collect/registry/exec_watch.h"
#include "collect/source.h"

namespace fulcrum::collect {

class RingReader {
public:
    RingReader(Run& run, ExecWatch& execs, const Sources& sources)
        : server_(*run.server),
          recorder_(run.recorder),
          registry_(run.registry),
          execs_(execs),
          sources_(sources),
          is_attached_(run.options.pid != 0) {}

    // For a source whose answer a thread waits for: such a thread may now wake the collector.
    void answer_requests() { doorbell_.emplace(server_.session().control.trace.doorbell); }
    bool answers_requests() const { return doorbell_.has_value(); }

    // Made once for each module.
    SharedRings plan_for(const Module& module, bool is_program, const Process& first);

    void add_to_poll(std::vector<pollfd>& watched) const;
    void admit_processes();

    // Also frees the rings of processes that have ended.
    void drain();
    // Only this process's rings.
    void drain(const Process& process);

    const std::vector<ThreadRing>& rings() const { return rings_; }
    // 0 for a frame that is left out of the recording.
    recording::Id id_of(const RingEvent& from, wire::Frame frame);
    // Outermost first, of the frames that follow an event.
    std::vector<recording::Id> ids_of(const RingEvent& from, std::string_view frames);

    // Warns of the processes and threads that could not join.
    void report_absentees();

private:
    size_t rings_used();
    void drain_ring(size_t index, Process& process);
    void release(ThreadRing& ring);

    // Each returns false for an event that makes no sense.
    bool take(const RingEvent& event);
    bool take(const RingEvent& from, const wire::ThreadStart& event, std::string_view rest);
    static bool take(const RingEvent& from, const wire::ThreadRename& event, std::string_view rest);
    bool take(const RingEvent& from, const wire::ModuleNotice& event, std::string_view path);
    bool take(const RingEvent& from, const wire::Exec& event, std::string_view path);
    bool take(const RingEvent& from, const wire::ExecFailed& event, std::string_view rest);
    bool take(const RingEvent& from, const wire::PlanFailed& event, std::string_view rest);
    bool take(const RingEvent& from, const wire::PluginWarning& event, std::string_view text);
    bool take(const RingEvent& from, const wire::RankKnown& event, std::string_view rest);
    static bool take(const RingEvent& from, const wire::PythonFound& event, std::string_view rest);
    static bool take(const RingEvent& from, const wire::JitMapAsked& event, std::string_view rest);
    bool take(const RingEvent& from, const wire::PythonCodeSeen& event, std::string_view code);

    SessionServer& server_;
    Recorder& recorder_;
    Registry& registry_;
    ExecWatch& execs_;
    const Sources& sources_;
    bool is_attached_;
    std::optional<Doorbell> doorbell_;
    std::vector<ThreadRing> rings_;
    std::map<const Module*, SharedRings> plans_;
};

}  // namespace fulcrum::collect
