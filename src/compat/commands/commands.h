// Each replaced command, and the runs that they come down to. All return an exit status, or throw Failure.
#pragma once

#include "collect/options.h"
#include "compat/commands/invocation.h"

namespace fulcrum::compat {

int run_command(Invocation& call, const Words& words);
int sample_command(Invocation& call, const Words& words);
int instrument_command(Invocation& call, const Words& words);
int attach_command(Invocation& call, const Words& words);
int causal_command(Invocation& call, const Words& words);
int python_command(Invocation& call, const Words& words);
int avail_command(Invocation& call, const Words& words);
int coz_run_command(Invocation& call, const Words& words);
int coz_plot_command(Invocation& call, const Words& words);

// Takes in the flags that a launcher was made with.
void adopt_launcher(Invocation& call, const Words& flags);
// What -I, -E, -R, -MI, -ME, -MR, -i and -r choose, for a trace or for coverage.
collect::TraceOptions chosen_functions(Invocation& call, bool is_coverage);

// Switches on the files of these formats, and off all others. `flag` is where they were named.
void offer_output_formats(Settings& settings, const std::string& flag);

// Turns a TRACE_PERIODS of DELAY:DURATION, or DELAY:DURATION:1, into those two. Any other is left for a warning.
void offer_only_period(Settings& settings);

// Which functions a trace takes, if any.
enum class Functions : uint8_t { none, chosen, python };

// These act on every setting that they have a use for, and run nothing.
Translation translate_by_mode(Invocation& call, Functions functions);
Translation translate_causal(Invocation& call);

// Runs the program in the mode that the settings ask for.
int profile_program(Invocation& call, Functions functions);

}  // namespace fulcrum::compat
