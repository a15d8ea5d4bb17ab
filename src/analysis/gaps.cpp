#include "analysis/gaps.h"

#include <fmt/core.h>

#include "base/clock.h"

namespace fulcrum::analysis {
namespace {

using recording::Detail;
using recording::Label;
using Warnings = std::vector<std::string>;

double percent(Nanos part, Nanos whole) {
    return whole != 0 ? 100.0 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

void add_module_gaps(const Catalog& catalog, const Coverage& coverage, Warnings& warnings) {
    for (const auto& [id, time] : coverage.by_module) {
        const std::string& path = catalog.modules[id].path;
        const auto detail = catalog.module_details.find(id);
        if (detail == catalog.module_details.end() || path.starts_with("[")) continue;
        const double share = percent(time, coverage.total);
        const std::string lead = fmt::format("{:.0f}% of the time is in {}, which", share, file_name(path));
        if (detail->second == Detail::unreadable && share >= 1) {
            warnings.push_back(fmt::format(
                "{} was deleted, replaced or unreadable, so its code has no names. Keep {} in place while recording.",
                lead, path));
        } else if (detail->second == Detail::no_symbols && share >= 10) {
            warnings.push_back(
                lead +
                " is stripped and has no debug info, so functions that it does not export go by their offsets. "
                "Build it with -g, install its debug package or set DEBUGINFOD_URLS.");
        } else if (detail->second == Detail::symbols && share >= 10) {
            warnings.push_back(lead + " has no debug info, so it has no lines or inlined functions. Build it with -g.");
        }
    }
}

void add_changed_sources(const Catalog& catalog, Warnings& warnings) {
    const size_t count = catalog.changed_files.size();
    if (count == 0) return;
    warnings.push_back(fmt::format(
        "{}{} changed after the build, so the source is not shown and line numbers may not match it. Rebuild, and "
        "record again.",
        catalog.files[*catalog.changed_files.begin()].path, count > 1 ? fmt::format(" and {} more", count - 1) : ""));
}

void add_stack_gaps(const Coverage& coverage, Warnings& warnings) {
    const auto share = [&](Label label) {
        return coverage.by_label.contains(label) ? percent(coverage.by_label.at(label), coverage.total) : 0;
    };
    if (const double unnamed = percent(coverage.unnamed_code, coverage.total); unnamed >= 2) {
        warnings.push_back(
            fmt::format("{:.0f}% of the time is in code that belongs to no file, shown as [unknown]. If a JIT made it, "
                        "have the JIT "
                        "write /tmp/perf-PID.map (node --perf-basic-prof, for one).",
                        unnamed));
    }
    if (share(Label::unknown_callers) >= 5) {
        warnings.push_back(fmt::format(
            "{:.0f}% of the stacks could not be followed to their start, and stand under [unknown callers]. "
            "Coroutines, code "
            "built with -fno-asynchronous-unwind-tables, and stacks of over 64 KiB sampled from outside do that.",
            share(Label::unknown_callers)));
    }
    if (share(Label::too_deep) >= 1) {
        warnings.push_back(
            fmt::format("{:.0f}% of the stacks were deeper than 1024 frames and lost their outer part, so the totals "
                        "of outer functions are low.",
                        share(Label::too_deep)));
    }
    if (share(Label::unsampled) >= 2) {
        warnings.push_back(
            fmt::format("{:.0f}% of the time is [not sampled]: it passed in threads that never ticked, or not yet. "
                        "They were made, or had "
                        "SIGURG blocked or reset, behind libc's back, or ran without fulcrum's runtime.",
                        share(Label::unsampled)));
    }
}

}  // namespace

Warnings gaps_in_recording(const Source& source, const Coverage& coverage) {
    const recording::Reader& reader = source.reader();
    const Catalog& catalog = source.catalog();
    Warnings warnings;
    if (reader.damaged()) {
        warnings.push_back(
            fmt::format("{} is damaged, and only the part before the damage is reported. Copy it again if you can.",
                        reader.path()));
    } else if (!catalog.end) {
        warnings.push_back(
            fmt::format("{} was cut short after {:.1f} s: fulcrum was killed or is still recording, the disk filled, "
                        "or the file was "
                        "truncated. What it holds is reported.",
                        reader.path(), to_seconds(source.duration())));
    }
    warnings.insert(warnings.end(), catalog.warnings.begin(), catalog.warnings.end());
    if (catalog.checkpoint.lost_events != 0) {
        warnings.push_back(fmt::format(
            "{} events were lost because {}", catalog.checkpoint.lost_events,
            catalog.trace
                ? "fulcrum was stopped, or a signal handler jumped out of a probe. Counts may be low by as many."
                : "fulcrum fell behind the program. Lower --frequency."));
    }
    add_changed_sources(catalog, warnings);
    add_module_gaps(catalog, coverage, warnings);
    add_stack_gaps(coverage, warnings);
    return warnings;
}

Warnings gaps_in_profile(const Profile& profile, const Circumstances& known) {
    Warnings warnings;
    constexpr uint64_t few_samples = 20;
    if (profile.samples < few_samples && profile.processor_time < 4 * few_samples * profile.period &&
        !known.emptiness_explained) {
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
