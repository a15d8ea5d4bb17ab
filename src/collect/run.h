// One run of a launched program, or one spell attached to a process.
#pragma once

#include "collect/job/host_ranks.h"
#include "collect/metrics/pfm/event_codes.h"
#include "collect/options.h"
#include "collect/recorder.h"
#include "collect/signals.h"

namespace fulcrum::collect {

class CausalMode;
class Guardian;

struct RunContext {
    const Options& options;
    Recorder& recorder;
    Signals& signals;
    const ShowStatus& show_status;
    CausalMode* causal;  // Null in the other modes.
    HostRanks* ranks;    // Null unless a launcher started fulcrum.
    const std::vector<EventCode>& events;
};

struct Launch {
    Executable executable;
    std::string preload_path;
    wire::TickSource ticks;
    std::string plugin_folder;
};

// Throws CannotRun or Failure only before the program has run.
Ending run_program(const RunContext& context, const Launch& launch);

// Each returns whether the process lives on, and throws Failure if it cannot be attached to.
bool sample_attached(const RunContext& context);
bool run_attached(const RunContext& context, const Launch& launch, Guardian& guardian);

}  // namespace fulcrum::collect
