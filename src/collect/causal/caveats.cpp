#include "collect/causal/caveats.h"

#include <fmt/core.h>

#include "base/clock.h"

namespace fulcrum::collect {
namespace {

// Nothing counts for a target until the scope is known, which takes a moment.
const char* hint_of_length(const Recorder& recorder) {
    return recorder.processor_time() < 200 * millisecond
               ? " First try a longer run: this one may simply have been too short."
               : "";
}

void warn_of_selection(Recorder& recorder, const Selection& selection, const TargetTimes& times, bool has_points) {
    std::set<size_t> seen;
    for (const auto& [id, one] : times.all()) seen.insert(one.target.selected_by.begin(), one.target.selected_by.end());
    for (size_t i = 0; i < selection.names().size(); ++i) {
        if (seen.contains(i)) continue;
        const std::string& name = selection.names()[i];
        const char* advice =
            name.starts_with("--region") ? "It must be the whole name, as the regions of `fulcrum trace` have it."
            : name.starts_with("--module")
                ? "It is matched against file names, such as libz.so.1."
                : "It may be misspelt, excluded, without code, or too brief: see the report's functions and lines.";
        const char* callees = name.starts_with("--function")
                                  ? " Time in your own functions that it calls counts for it only with --inclusive."
                                  : "";
        recorder.warn("names that matched nothing",
                      fmt::format("No sample counted for {}, so it was not tried. {}{}{}", name, advice, callees,
                                  hint_of_length(recorder)),
                      seen.empty() && has_points);
    }
}

}  // namespace

void warn_of_scope(Recorder& recorder, const Scope& scope, const TargetTimes& times, bool has_points) {
    const Selection& selection = scope.selection();
    warn_of_selection(recorder, selection, times, has_points);
    if (selection.empty() && selection.scope().narrows() && times.all().empty())
        recorder.warn(
            "scope",
            std::string("No sample was in scope, so nothing was tried. Check the --scope and --exclude options against "
                        "the report's functions.") +
                hint_of_length(recorder),
            has_points);
    for (const std::string& name : selection.scope().unmatched_exclusions())
        recorder.warn("patterns that matched nothing",
                      name + " matched no code that was sampled, so it left nothing out.");
    std::map<std::string, Nanos> time_without_lines;
    for (const auto& [id, seen] : times.all()) time_without_lines[seen.target.module_without_lines] += seen.running;
    for (const auto& [module, time] : time_without_lines) {
        if (module.empty() || time < recorder.processor_time() / 10) continue;
        recorder.warn("modules without lines", fmt::format("There is no debug info in {}, so it has no lines to name, "
                                                           "and experiments there are by function. Build it with -g.",
                                                           module));
    }
    if (scope.overflowed())
        recorder.warn("scope",
                      "The sampled code has more lines than an experiment can tell apart, and some were left out. Use "
                      "--by function.");
}

void warn_of_machine(Recorder& recorder, ProcessorUse use, Nanos spun, Nanos elapsed) {
    if (const auto quota = processor_quota()) {
        recorder.warn("machine", fmt::format("The cgroup allows only {:.1f} processors' worth of time. Pauses spin and "
                                             "use that up, so gains may be understated.",
                                             *quota));
    }
    if (has_sibling_hyperthreads()) {
        recorder.warn("machine",
                      "Pauses spin, which slows a thread on the other hyperthread of the same core. To rule that out, "
                      "give the program one hyperthread of each core with taskset.");
    }
    if (elapsed >= second / 2 && use.stolen > std::max(use.busy, elapsed) / 25) {
        recorder.warn("machine", fmt::format("The hypervisor took {:.0f}% of the processors' busy time away, so "
                                             "intervals are wider. Profile for longer, or on a quieter host.",
                                             100 * to_seconds(use.stolen) / to_seconds(use.busy)));
    }
    // Ticks and the kernel's work for the program are in none of the known parts.
    const Nanos known = recorder.processor_time() + spun;
    const Nanos others = saturating_sub(use.busy, known + known / 8 + read_clock(CLOCK_PROCESS_CPUTIME_ID));
    if (elapsed >= second / 2 && others > elapsed / 4 && use.busy > use.idle) {
        recorder.warn("machine",
                      fmt::format("Other work kept about {:.1f} processors busy. The gains are for a machine "
                                  "with that load, and their intervals are wider.",
                                  to_seconds(others) / to_seconds(elapsed)));
    }
}

}  // namespace fulcrum::collect
