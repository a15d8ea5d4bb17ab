// The collector's side of a trace: reads every trace ring in the order of time, and answers requests for plans.
#pragma once

#include "collect/launch/doorbell.h"
#include "collect/source.h"
#include "collect/trace/plugin_events.h"
#include "collect/trace/slot_reader.h"

namespace fulcrum::collect {

class Tracer final : public Source {
public:
    explicit Tracer(Run& run);

    void admit(const Process& process) override;
    void end_processes(const std::set<uint32_t>& keys) override { read(keys); }
    // The runtime asks through the trace ring, so this only has the plan ready.
    SharedRings plan_for(const Module& module, bool is_program, const Process& first) override;
    Nanos wake_for(std::vector<pollfd>& watched) const override;
    void drain(Nanos /*now*/) override { read({}); }
    void step(Nanos now, bool has_drained) override;
    void flush(Nanos now) override;
    void write_unfinished() override;
    // Ends what is still running.
    void finish(const RunEnd& end) override;

private:
    using Event = SlotReader::Event;

    // Everything that has happened so far. The processes with `ended` keys are gone, and their rings are left as new.
    void read(const std::set<uint32_t>& ended);
    void find_rings();
    void read_in_order(Nanos horizon, const std::set<uint32_t>& ended);
    void end_process(uint32_t key, Nanos time);
    Nanos window_start() const { return saturating_sub(recorder_.window_start(), recorder_.origin()); }

    // Of every process, if `process` is null.
    template <class Visit>
    void for_each_thread(const TracedProcess* process, Visit visit) {
        for (auto& [index, reader] : readers_) {
            if (reader.thread() && (process == nullptr || process == &reader.process())) visit(*reader.thread());
        }
    }

    bool take_event(SlotReader& from, const Event& event);
    void take_event(SlotReader& from, const Event& event, const wire::ThreadBegan& began, std::string_view path);
    static void take_event(SlotReader& from, const Event& event, const wire::ThreadNamed& named, std::string_view rest);
    static void take_event(SlotReader& from, const Event& event, const wire::ThreadEnded& ended, std::string_view rest);
    void take_event(SlotReader& from, const Event& event, const wire::Leaving& leaving, std::string_view rest);
    static void take_event(SlotReader& from, const Event& event, const wire::SignalStack& stack, std::string_view rest);
    static void take_event(SlotReader& from, const Event& event, const wire::StackSwitch& change,
                           std::string_view rest);
    void take_event(SlotReader& from, const Event& event, const wire::ModuleLoaded& loaded, std::string_view path);
    static void take_event(SlotReader& from, const Event& event, const wire::ModuleUnloaded& unloaded,
                           std::string_view rest);
    void take_event(SlotReader& from, const Event& event, const wire::ModuleProblem& problem, std::string_view rest);
    void take_event(SlotReader& from, const Event& event, const wire::Calibrated& done, std::string_view rest);
    static void take_event(SlotReader& from, const Event& event, const wire::CallsOpen& open, std::string_view calls);
    static void take_event(SlotReader& from, const Event& event, const wire::Push& push, std::string_view rest);
    static void take_event(SlotReader& from, const Event& event, const wire::Pop& pop, std::string_view name);
    static void take_event(SlotReader& from, const Event& event, const wire::Instant& instant, std::string_view site);
    static void take_event(SlotReader& from, const Event& event, const wire::FileNamed& file, std::string_view path);
    void take_event(SlotReader& from, const Event& event, const wire::Note& note, std::string_view rest);

    Run& run_;
    Recorder& recorder_;
    SessionServer& server_;
    wire::TraceControl& control_;
    bool begins_stopped_;
    FunctionChoice choice_;
    TracedFunctions functions_;
    Plans plans_;
    CallSites sites_;
    TickClock clock_;
    PluginEvents plugins_;
    SlotReader::Handler handler_;
    std::map<uint32_t, TracedProcess> processes_;
    std::map<size_t, SlotReader> readers_;  // By ring.
    std::unordered_map<int, recording::Id> threads_by_tid_;
    std::unordered_map<int, recording::Id> execs_;  // By pid, the thread that is about to become another program.
    uint32_t probe_cost_ = 0;
    uint32_t switches_seen_ = 0;
    bool busy_ = false;  // The rings are filling so fast that they are better polled than waited for.
    bool anyone_started_ = false;
    Nanos drained_at_ = 0;
    Doorbell doorbell_;
};

}  // namespace fulcrum::collect
