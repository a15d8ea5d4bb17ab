// A periodic look through /proc for what no event announces: ended processes, unknown threads, and lost handlers.
#pragma once

#include "collect/outside/outside_sampler.h"
#include "wire/session.h"

namespace fulcrum::collect {

class Census {
public:
    Census(Recorder& recorder, Tasks& tasks, OutsideSampler& outside)
        : recorder_(recorder), tasks_(tasks), outside_(outside) {}

    // Returns the pids that have ended. Their rings may still hold events.
    std::vector<int> take(Nanos now);

private:
    void look_for_strangers(Process& process, std::set<int>& suspects);
    void check_handler(Process& process, const TaskStatus& status, Nanos now);

    Recorder& recorder_;
    Tasks& tasks_;
    OutsideSampler& outside_;
    std::set<int> suspects_;
};

}  // namespace fulcrum::collect
