#include "analysis/gaps.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/short_name.h"

namespace fulcrum::analysis {

namespace {

// The first few by `key`, and how many more there are.
template <class Key>
std::string list_names(const Profile& profile, Key key) {
    constexpr size_t most_named = 5;

    const std::vector<size_t> order = ranked(profile.functions, key);
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min(order.size(), most_named); ++i) {
        names.push_back(short_name(profile.functions[order[i]].name));
    }
    return fmt::format("{}{}", fmt::join(names, ", "),
                       order.size() > most_named ? fmt::format(" and {} more", order.size() - most_named) : "");
}

}  // namespace

std::vector<std::string> gaps_in_trace(const Profile& profile, const Trace& trace) {
    std::vector<std::string> warnings;
    if (trace.dropped_before != 0)
        warnings.push_back(
            fmt::format("--last dropped the older events. The trace is whole from about {:.3f} s, and some threads' "
                        "figures reach further back.",
                        to_seconds(std::min(trace.dropped_before, profile.duration))));
    if (const std::string names =
            list_names(profile, [](const Function& one) { return one.throttled ? one.times.calls + 1 : 0; });
        !names.empty()) {
        warnings.push_back(
            fmt::format("Tiny hot functions stopped being timed, so their calls and times are partial, and the rest of "
                        "their time counts as their callers' own: {}. --every-call keeps them.",
                        names));
    }
    const Nanos noticeable = std::max(millisecond, profile.duration / 100);
    const auto unseen_time = [&](const Function& one) {
        return !one.throttled && one.after_unseen_ends >= noticeable ? one.after_unseen_ends : 0;
    };
    if (const std::string names = list_names(profile, unseen_time); !names.empty()) {
        warnings.push_back(fmt::format(
            "Some calls went on in code without probes, by a tail call whose end could not be seen. They are "
            "counted, but that part of their time is their callers': {}. In C and C++, "
            "-fno-optimize-sibling-calls avoids it.",
            names));
    }
    std::map<std::string, Nanos> without_names;
    for (const Function& one : profile.functions) {
        if (one.name.starts_with(one.module + "+0x")) without_names[one.module] += one.times.self;
    }
    for (const auto& [module, time] : without_names) {
        if (time < std::max(profile.call_tree[0].times.total / 10, 10 * millisecond)) continue;
        warnings.push_back(
            fmt::format("{} is stripped, so functions that it does not export go by their offsets. Install its debug "
                        "package or set "
                        "DEBUGINFOD_URLS; --library-calls and --module show what they call.",
                        module));
    }
    const auto is_wrapper = [](const Function& one) { return one.module == "[wrapped]"; };
    if (std::ranges::all_of(profile.functions, is_wrapper) && trace.regions.functions.empty() && !trace.sampled &&
        trace.devices.calls.empty() && !(profile.job && profile.job->mpi) && !profile.emptiness_explained) {
        warnings.emplace_back(
            "No traced function was called while recording. By default only the program's own are traced, and "
            "none that was inlined; --module adds libraries, and `fulcrum trace --list` shows what is covered.");
    }
    return warnings;
}

std::vector<std::string> gaps_in_samples(const Profile& profile) {
    std::vector<std::string> warnings;
    constexpr uint64_t few_samples = 20;
    if (profile.samples < few_samples && profile.processor_time < 4 * few_samples * profile.period &&
        !profile.emptiness_explained) {
        const bool idle = profile.wait_time > 10 * profile.processor_time;
        warnings.push_back(fmt::format("There {}, from {:.3f} s of processor time: {}",
                                       profile.samples == 0   ? "are no samples"
                                       : profile.samples == 1 ? "is only one sample"
                                                              : fmt::format("are only {} samples", profile.samples),
                                       to_seconds(profile.processor_time),
                                       idle ? "the program was waiting nearly all the time."
                                            : "the run was too short. Give it more work or raise --frequency."));
    }

    return warnings;
}

}  // namespace fulcrum::analysis
