// Watches one run, from its first process until the recording stops: keeps the registry, and gives each source its
// turn.
#pragma once

#include <random>

#include "collect/launch/ring_reader.h"
#include "collect/registry/census.h"

namespace fulcrum::collect {

class Collector {
public:
    // With no `ticks` there is no runtime to serve, as when sampling an attached process. `causal` is null in the other
    // modes.
    Collector(Recorder& recorder, const Options& options, std::optional<wire::TickSource> ticks,
              CausalMode* causal = nullptr, const std::vector<EventCode>& events = {});

    SessionServer& server() { return *server_; }
    ExecWatch& execs() { return execs_; }
    Registry& registry() { return registry_; }
    RemoteSampler& remote() { return remote_; }

    void follow(int pid, bool from_exec);
    // Plans a module's probes before the runtime asks for them, if it will.
    void prepare(const Module& module, bool is_program, const Process& first);
    void add(std::unique_ptr<Source> source) { sources_.push_back(std::move(source)); }

    // Sleeps until `until` at the latest, or until `wake` is readable, and then does whatever is due.
    void work(int wake, Nanos until);

    // Catches up with everything, and returns the pids that are still alive.
    std::vector<int> settle();

    void finish(const RunEnd& end);

private:
    void sleep(int wake, Nanos until);
    void drain(Nanos now);
    Nanos next_drain_after(Nanos now);
    void take_census(Nanos now);

    Registry registry_;
    RemoteUnwinder unwinder_;
    ClueReader clues_;
    Run run_;
    RemoteSampler remote_;
    ExecWatch execs_;
    Census census_;
    std::optional<SessionServer> server_;
    std::optional<RingReader> rings_;
    Sources sources_;
    std::minstd_rand random_;
    Nanos next_drain_ = 0;
    Nanos next_census_ = 0;
    Nanos next_flush_ = 0;
};

}  // namespace fulcrum::collect
