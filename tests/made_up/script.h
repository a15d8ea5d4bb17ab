// Writes an explained run that never happened. Times are in milliseconds.
#pragma once

#include <deque>

#include "made_up/builder.h"
#include "recording/step_block.h"

namespace fulcrum::testing {

using wire::StepKind;
namespace step_flag = wire::step_flag;

struct StepDetails {
    uint32_t amount = 0;
    uint64_t other = 0;
    uint16_t flags = 0;
};

class Script {
public:
    using Details = StepDetails;

    class Actor {
    public:
        Actor(Script& script, uint32_t pid, uint64_t ticket, Nanos time, uint32_t parent_pid);

        // It runs for `length`, and gets a processor for only one part in `slowness` of the time.
        Actor& work(const std::string& function, Nanos length, Nanos slowness = 1);
        // Blocked, where no wrapper sees it.
        Actor& vanish(Nanos until);
        // A step that takes no time. `site` is the function that makes the call, and "f#2" is f at another depth.
        Actor& step(StepKind kind, uint64_t object, const std::string& site = "main", Details details = {});
        // The same if `until` is not later than now.
        Actor& wait(StepKind kind, uint64_t object, Nanos until, const std::string& site = "main",
                    Details details = {});

        Actor& start_thread();
        Actor& start_process(const Words& command);
        Actor& join(const Actor& thread);
        Actor& reap(const Actor& child);
        void end();

        Nanos now() const { return time_ / ms; }

    private:
        friend Script;

        Script& script_;
        uint32_t pid_;
        Id thread_;
        recording::StepEncoder steps_;
        Nanos time_;
        Nanos clock_ = 1;
        uint16_t flags_ = 0;
    };

    explicit Script(uint32_t processors = 2) : processors_(processors) {}

    Actor& main() { return actors_.empty() ? actors_.emplace_back(*this, 101, 0, 0, 1) : actors_.front(); }
    uint64_t channel(wire::ChannelKind kind, const std::string& name = "");
    // The function is a loop that only polls memory.
    void polls(const std::string& function) { run_.writer().write(recording::PollingFrame{{}, run_.frame(function)}); }
    // Ends the main thread, and so the run.
    Path finish(const Words& requests = {});

private:
    uint32_t site_of(const std::string& function, StepKind kind);

    Builder run_{"explain"};
    uint32_t processors_;
    std::deque<Actor> actors_;
    std::map<std::pair<std::string, StepKind>, uint32_t> sites_;
    uint64_t objects_ = 1000;
};

}  // namespace fulcrum::testing
