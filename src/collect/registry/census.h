// A periodic look through /proc for what no event announces: ended processes, unknown threads, and lost handlers.
#pragma once

#include "collect/options.h"
#include "collect/remote/remote_sampler.h"
#include "wire/session.h"

namespace fulcrum::collect {

class Census {
public:
    Census(Recorder& recorder, Registry& registry, RemoteSampler& remote, const Options& options)
        : recorder_(recorder),
          registry_(registry),
          remote_(remote),
          has_pauses_(options.causal.has_value()),
          longest_gap_(4 * options.period + 20 * millisecond) {}

    // Returns the pids that have ended. Their rings may still hold events.
    std::vector<int> take(Nanos now);

private:
    void look_for_strangers(Process& process, std::set<int>& suspects);
    void look_for_deaf_threads(Process& process, const TaskStatus& status, Nanos now);
    bool blocks_ticks(const Process& process, const Thread& thread) const;

    Recorder& recorder_;
    Registry& registry_;
    RemoteSampler& remote_;
    bool has_pauses_;
    Nanos longest_gap_;  // In processor time, between two samples of a thread that ticks.
    std::set<int> suspects_;
};

}  // namespace fulcrum::collect
