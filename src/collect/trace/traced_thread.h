// One traced thread: its calls and regions, and the records of everything else that it does.
#pragma once

#include "collect/trace/regions.h"
#include "collect/trace/traced_process.h"
#include "wire/plugins/events.h"

namespace fulcrum::collect {

class TracedThread {
public:
    TracedThread(Recorder& recorder, TracedFunctions& functions, TracedProcess& process, std::shared_ptr<Track> track,
                 const wire::ThreadBegan& event, Nanos time, std::function<void()> throttled);

    recording::Id id() const { return track_->record.id; }
    const std::string& process_name() const { return track_->record.process_name; }
    ThreadClock& clock() { return clock_; }
    CallStacks& calls() { return calls_; }
    MpiWriter& mpi() { return mpi_; }

    // Whether events are written depends on --delay, and on the program's own starts and stops.
    bool is_on() const { return call_steps_.is_on(); }
    void set_stopped(bool stopped) { stopped_ = stopped; }
    void update_window(Nanos start);

    // Moves its clock on, and starts to write if that passes `window_start`.
    void reach(Nanos time, Nanos window_start);

    void rename(const wire::ThreadName& name);
    void push(const wire::Push& event, uint64_t stack, std::string_view name, std::string_view site);
    void pop(const wire::Pop& event, uint64_t stack, std::string_view name);
    void instant(const wire::Instant& event, std::string_view site);
    void python_step(const wire::PythonStep& step);
    void note(const wire::Note& event, std::string_view name, std::string_view text);

    enum class Ending : uint8_t { by_itself, with_process, not_seen };
    void end(Ending how);
    void flush();
    // As if the recording ended at `time`, but it changes nothing.
    void write_unfinished(Nanos time);

private:
    // A wrapped call in progress.
    struct Pending {
        uint64_t stack;
        ThreadClock began;
        recording::Operation operation;
    };

    // With no `event`, the call never returned.
    void finish_operation(uint64_t stack, const wire::Pop* event);
    recording::Operation ended_now(const Pending& pending, const wire::Pop* event) const;
    void switch_python_stack(uint32_t stack);
    bool hides(wire::PythonStep::Kind kind);
    void follow_hold(const recording::Operation& operation);

    Recorder& recorder_;
    TracedProcess& process_;
    std::shared_ptr<Track> track_;
    ThreadClock clock_;
    StepWriter call_steps_;
    StepWriter region_steps_;
    CallStacks calls_;
    Regions regions_;
    MpiWriter mpi_;
    uint64_t handle_;
    bool stopped_ = false;
    Nanos on_since_ = UINT64_MAX;
    uint32_t python_stack_ = 0;
    bool knows_python_stack_ = false;
    bool hides_calls_ = false;
    uint32_t hidden_calls_ = 0;   // That are open.
    uint32_t growing_await_ = 0;  // A chain is suspended from the inside out, with no other step between.
    // The takings of the locks that it has, to tell of again whenever recording starts.
    std::vector<recording::Operation> holds_;
    std::vector<Pending> operations_;
};

}  // namespace fulcrum::collect
