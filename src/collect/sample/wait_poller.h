// Finds where threads wait, with no privilege and without disturbing them, from /proc.
#pragma once

#include "collect/remote/remote_unwinder.h"
#include "collect/sample/clue_reader.h"
#include "collect/source.h"

namespace fulcrum::collect {

class WaitPoller final : public Source {
public:
    explicit WaitPoller(Run& run)
        : recorder_(run.recorder),
          registry_(run.registry),
          unwinder_(run.unwinder),
          clues_(run.options.seeks_causes() ? &run.clues : nullptr),
          rest_per_work_(run.pace.rest_per_work) {}

    // With many threads it skips turns, to stay within a small share of one processor.
    void step(Nanos now, bool has_drained) override;
    void finish(const RunEnd& /*end*/) override { poll_all(); }

private:
    void poll_all();
    // False if the thread has gone.
    bool poll(Process& process, Thread& thread);
    enum class Sight : uint8_t { nothing, wait, fleeting_wait };
    Sight look_for_wait(Process& process, Thread& thread, const Schedule& schedule, Nanos now);

    Recorder& recorder_;
    Registry& registry_;
    RemoteUnwinder& unwinder_;
    ClueReader* clues_;
    Nanos rest_per_work_;
    Nanos next_poll_ = 0;
};

}  // namespace fulcrum::collect
