// Writes a recording of a run that never happened, so that every figure of its report is known exactly.
#pragma once

#include "collect/trace/step_writer.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {

using recording::Id;

constexpr Nanos ms = millisecond;

class Builder {
public:
    explicit Builder(const std::string& mode);

    // Functions are made as they are first named, in /src/app.c, the Nth at line 10 × N.
    Id frame(const std::string& function);
    Id callable(const std::string& name, recording::CallableKind kind);
    Id site(const std::string& function);
    Id name(const std::string& text);
    // The Nth has the tid 100 + N.
    Id thread(const std::string& name, uint32_t pid = 101);

    // `functions` are outermost first.
    void sample(Id thread, const Words& functions, Nanos from, Nanos to,
                recording::Activity activity = recording::Activity::running);

    // Outermost first.
    Id stack(const Words& functions);

    // A thread's calls must come in order of time.
    void enter(Id thread, const std::string& function, Nanos time);
    void leave(Id thread, Nanos time);
    void call(Id thread, const std::string& function, Nanos from, Nanos to);

    recording::Writer& writer() { return writer_; }
    const Path& finish(Nanos duration, uint32_t status = 0);
    // As when fulcrum is killed between writing events and writing a checkpoint.
    const Path& break_off();

private:
    struct Calls {
        Calls(recording::Writer& writer, Id thread) : lane(writer, clock, thread, false) { lane.set_on(true); }

        collect::ThreadClock clock;
        collect::StepWriter lane;
    };

    collect::StepWriter& lane_at(Id thread, Nanos time);

    Path path_ = fresh_path("made-up.fulcrum");
    recording::Writer writer_{path_};
    std::map<std::string, Id> frames_;
    std::map<Id, Calls> calls_;
    Id sites_ = 0;
    Id names_ = 0;
    Id threads_ = 0;
    Id nodes_ = 0;
};

inline std::string printed(const Words& arguments) { return must(Words{fulcrum_path()} + arguments); }

}  // namespace fulcrum::testing
