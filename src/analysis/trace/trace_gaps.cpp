#include "analysis/trace/trace_gaps.h"

#include <fmt/format.h>

#include "base/clock.h"

namespace fulcrum::analysis {
namespace {

// The first few by `key`, and how many more there are.
template <class Key>
std::string list_names(const Profile& profile, Key key) {
    constexpr size_t most_named = 5;
    constexpr size_t longest_name = 60;
    const std::vector<size_t> order = ranked(profile.functions, key);
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min(order.size(), most_named); ++i) {
        const std::string& name = profile.functions[order[i]].name;
        names.push_back(name.size() <= longest_name ? name : name.substr(0, longest_name) + "..");
    }
    return fmt::format("{}{}", fmt::join(names, ", "),
                       order.size() > most_named ? fmt::format(" and {} more", order.size() - most_named) : "");
}

}  // namespace

std::vector<std::string> gaps_in_trace(const Profile& profile, const Trace& trace, bool emptiness_explained) {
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
    if (const std::string names =
            list_names(profile, [](const Function& one) { return one.throttled ? 0 : one.ended_unseen; });
        !names.empty()) {
        warnings.push_back(fmt::format(
            "Some calls went on in code without probes, by a tail call whose end could not be seen. They are "
            "counted, but that part of their time is their callers': {}. Building with "
            "-fno-optimize-sibling-calls avoids it.",
            names));
    }
    if (trace.tree_is_cut)
        warnings.emplace_back("The call tree has only the first million paths. The functions' own figures are whole.");
    if (trace.calls == 0 && trace.regions.functions.empty() && !emptiness_explained) {
        warnings.emplace_back(
            "No traced function was called while recording. By default only the program's own are traced, and "
            "none that was inlined; --module adds libraries, and `fulcrum trace --list` shows what is covered.");
    }
    return warnings;
}

}  // namespace fulcrum::analysis
