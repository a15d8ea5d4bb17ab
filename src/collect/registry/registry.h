// The processes, threads and modules of a run. Every source takes their identities from here.
#pragma once

#include "collect/recorder.h"
#include "collect/remote/remote_code.h"
#include "unwind/python.h"
#include "wire/events.h"
#include "wire/tick_source.h"

namespace fulcrum::collect {

enum class Sampler : uint8_t { none, runtime, remote };

// A thread's time off the processor is known exactly from the kernel's totals. Polling only finds whose it is.
struct WaitAccount {
    Descriptor schedstat;
    std::optional<Schedule> last;
    Nanos since = 0;  // When counting began, or 0 until the first poll.
    Nanos ran_before = 0;
    Nanos accounted = 0;
    bool blocked = false;  // At the last poll.

    Stack stack;  // Where it was last seen blocked.
    recording::Activity activity = recording::Activity::blocked;
    recording::Clues clues;
    uint64_t writes_at_sync = 0;  // Its count of writes when it was last seen in fsync.
    Nanos unwritten = 0;
    Nanos unwritten_ready = 0;
    Nanos written_at = 0;
    Nanos polled_at = 0;
    // Between which `unwritten` came together.
    Nanos unwritten_from = 0;
    Nanos unwritten_until = 0;
    Nanos name_read_at = 0;
    bool has_fresh_name = false;  // It was read during this wait.

    // Waiting that no poll has stood for. It is that of waits too brief to be seen, and goes to the last brief one.
    Nanos unplaced = 0;
    Stack brief_stack;
    recording::Clues brief_clues;
    bool follows_sample = false;  // A long wait has come since the thread was last sampled.
    unsigned sightings = 0;       // Of the wait at `stack`.

    // Gives up to `most` of the unplaced time to the wait at `stack`.
    void place(Nanos most, Nanos now) {
        const Nanos time = std::min(most, unplaced);
        if (unwritten == 0) unwritten_from = std::max(polled_at, since);
        unplaced -= time;
        accounted += time;
        unwritten += time;
        unwritten_until = now;
    }
};

struct Thread {
    int tid = 0;                // As we see it. Negative if it ended before that could be found out.
    int own_tid = 0;            // As it sees itself.
    bool is_announced = false;  // By the runtime, which in a trace tells of it in both rings.
    bool seems_deaf = false;    // The last census found that ticks do not reach it.
    Sampler sampler = Sampler::none;
    std::shared_ptr<Track> track = std::make_shared<Track>();  // A trace may need it after the thread has ended.
    Stack stack;                                               // Of its last sample.
    // The reading of its processor clock up to which time has been recorded. Empty until the first poll, if unknown.
    std::optional<Nanos> accounted_until;
    Nanos kernel_pending = 0;
    Nanos in_kernel = 0;      // So far, in its samples.
    uint64_t held_locks = 0;  // Where its runtime keeps them.
    WaitAccount waits;
    // When to look for its name in the interpreter.
    struct {
        Nanos due = 0;
        Nanos rest = 0;
    } python_name;
};

struct Process {
    int pid = 0;
    std::string name;
    uint64_t start_time = 0;
    uint32_t key = 0;  // Owns the rings with this key, if not 0.
    bool has_runtime = false;
    bool perf_follows_threads = false;
    int own_pid = 0;  // As it sees itself, which differs in a pid namespace of its own.
    Nanos ran_before_exec = 0;
    recording::Rank launched_as;  // Empty without a launcher.
    int tick_signal = wire::usual_tick_signal;
    RemoteCode code;
    JitFrames jit;
    unsigned looks_for_jvm = 0;
    std::map<const Module*, uint64_t> biases;
    std::optional<wire::Python> python;
    std::unordered_map<uint64_t, uint32_t> python_numbers;  // By identity.
    std::map<int, Thread> threads;

    Thread* find_thread(int tid) {
        const auto found = threads.find(tid);
        return found != threads.end() ? &found->second : nullptr;
    }
};

class Registry {
public:
    Registry(Recorder& recorder, Nanos period, bool is_traced = false)
        : recorder_(recorder), period_(period), is_traced_(is_traced) {}

    std::map<int, Process>& processes() { return processes_; }
    Process* find(int pid);
    Process* find_by_key(uint32_t key);

    // Ends any earlier process, or earlier program, with this pid.
    Process& begin_process(int pid, uint32_t key, Nanos now);
    void end_process(int pid, Nanos now);

    // The keys of processes that can no longer write to their rings.
    std::set<uint32_t> take_ended_keys() { return std::exchange(ended_keys_, {}); }
    // Once their rings have been read to the end.
    void forget(const std::set<uint32_t>& keys);

    static Thread& thread(Process& process, int tid);
    // By the id that the thread itself has told.
    static Thread& thread_calling_itself(Process& process, int own_tid);
    void end_thread(Process& process, int tid, Nanos now);

    // The identity of a thread that a trace ring tells of. The other ring may be behind, or may have told of its end.
    std::shared_ptr<Track> traced_thread(uint32_t key, int pid, int own_tid, const std::string& name);

    // `tid` is any live thread of the process that has loaded it.
    const Module& module(int tid, const wire::ModuleNotice& notice, std::string_view path);

    // For one in no module that the loader knows of.
    recording::Id loose_frame(Process& process, wire::Frame frame);

    void write_waits(Thread& thread, Nanos now);
    void write_unplaced_waits(Thread& thread, Nanos now);

    // Records processor time that the kernel has counted and no sample has.
    void account_unsampled(Thread& thread, Nanos now);

private:
    Recorder& recorder_;
    Nanos period_;
    bool is_traced_;
    std::map<int, Process> processes_;
    std::unordered_map<uint32_t, int> pids_by_key_;
    std::set<uint32_t> ended_keys_;
    // By key and own tid, threads that ended before the trace had told of them.
    std::map<uint32_t, std::map<int, std::shared_ptr<Track>>> awaiting_trace_;
};

}  // namespace fulcrum::collect
