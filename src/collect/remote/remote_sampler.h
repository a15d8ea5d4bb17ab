// Samples what the runtime cannot reach: attached processes, static programs, and threads made behind libc's back.
#pragma once

#include "collect/remote/perf_rings.h"
#include "collect/remote/remote_unwinder.h"
#include "collect/sample/clue_reader.h"

namespace fulcrum::collect {

class RemoteSampler {
public:
    // `clues` is null if none are wanted.
    RemoteSampler(Recorder& recorder, Registry& registry, RemoteUnwinder& unwinder, ClueReader* clues, Nanos period)
        : recorder_(recorder),
          registry_(registry),
          unwinder_(unwinder),
          clues_(clues),
          period_(period),
          rings_(PerfRings::processor_time(period)) {}

    // Each returns 0 or an error number. Threads that cannot be sampled still have their time counted.
    int follow_process(Process& process, bool from_exec);
    int follow_thread(Process& process, Thread& thread, PerfRings::Follow how);

    bool in_use() const { return rings_.in_use(); }
    // Python's frames are not in the copy of a stack, so each of its samples must be read at once.
    bool is_urgent() const { return is_urgent_; }
    void add_to_poll(std::vector<pollfd>& watched) const {
        if (is_urgent_) rings_.add_to_poll(watched);
    }
    void drain(Nanos now);
    void tidy() { rings_.close_finished_events(); }

private:
    void take_sample(const perf_event_header& header, unwind::Cursor in, Nanos time);
    void take_mapping(unwind::Cursor in);
    void take_name(const perf_event_header& header, unwind::Cursor in, Nanos time);
    void take_fork(unwind::Cursor in, Nanos time);
    void take_exit(unwind::Cursor in, Nanos time);

    Recorder& recorder_;
    Registry& registry_;
    RemoteUnwinder& unwinder_;
    ClueReader* clues_;
    bool is_urgent_ = false;
    Nanos period_;
    PerfRings rings_;
};

}  // namespace fulcrum::collect
