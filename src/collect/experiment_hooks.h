#pragma once

#include <string>

#include "wire/session.h"

namespace fulcrum::collect {

// How a mode that steers the program takes part in a run. Called on the collector's main thread.
class ExperimentHooks {
public:
    virtual void begin_run(wire::Causal& shared, Nanos now) = 0;
    virtual void saw_target(uint32_t target, Nanos time, Nanos weight) = 0;
    // Returns when it next needs to be called.
    virtual Nanos step(Nanos now) = 0;
    // `whole`: the recording covered the run from its start to its natural end.
    virtual void end_run(Nanos now, bool whole) = 0;
    virtual std::string status() const = 0;

protected:
    ~ExperimentHooks() = default;
};

}  // namespace fulcrum::collect
