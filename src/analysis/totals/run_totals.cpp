#include "analysis/totals/run_totals.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/source_paths.h"
#include "base/text.h"

namespace fulcrum::analysis {

namespace {

using recording::Detail;
using recording::Label;

double percent(Nanos part, Nanos whole) {
    return whole != 0 ? 100.0 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

void add_module_gaps(const Catalog& catalog, const Attribution& attribution, Words& warnings) {
    for (const auto& [id, time] : attribution.by_module) {
        const std::string& path = catalog.modules[id].path;
        const auto detail = catalog.module_details.find(id);
        if (detail == catalog.module_details.end() || path.starts_with("[")) continue;
        const double share = percent(time, attribution.total);
        const std::string lead = fmt::format("{:.0f}% of the time is in {}, which", share, file_name(path));
        if (detail->second == Detail::unreadable && share >= 1) {
            warnings.push_back(fmt::format(
                "{} was deleted, replaced or unreadable, so its code has no names. Keep {} in place while recording.",
                lead, path));
        } else if (detail->second == Detail::no_symbols && share >= 10 && !is_gpu_library(path)) {
            warnings.push_back(
                lead +
                " is stripped and has no debug info, so functions that it does not export go by their offsets. "
                "Build it with -g, install its debug package or set DEBUGINFOD_URLS.");
        } else if (detail->second == Detail::symbols && share >= 10 && !is_runtime_library(path)) {
            warnings.push_back(lead + " has no debug info, so it has no lines or inlined functions. Build it with -g.");
        }
    }
}

void add_changed_sources(const Catalog& catalog, Words& warnings) {
    const size_t count = catalog.changed_files.size();
    if (count == 0) return;
    warnings.push_back(fmt::format(
        "{}{} changed after the build, so the source is not shown and line numbers may not match it. Rebuild, and "
        "record again.",
        catalog.files[*catalog.changed_files.begin()].path, count > 1 ? fmt::format(" and {} more", count - 1) : ""));
}

void add_stack_gaps(const Attribution& attribution, Words& warnings) {
    const auto share = [&](Label label) {
        return attribution.by_label.contains(label) ? percent(attribution.by_label.at(label), attribution.total) : 0;
    };
    if (const double unnamed = percent(attribution.unnamed_code, attribution.total); unnamed >= 2) {
        warnings.push_back(
            fmt::format("{:.0f}% of the time is in code that belongs to no file, shown as [unknown]. If a JIT made it, "
                        "have the JIT "
                        "write /tmp/perf-PID.map or a jitdump file. Node.js does with --perf-basic-prof.",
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

Words gaps_in_recording(const Recording& recording, const Attribution& attribution) {
    const recording::Reader& reader = recording.reader();
    const Catalog& catalog = recording.catalog();
    Words warnings;
    if (reader.damaged()) {
        warnings.push_back(
            fmt::format("{} is damaged, and only the part before the damage is reported. Copy it again if you can.",
                        reader.path()));
    } else if (!catalog.end) {
        warnings.push_back(
            fmt::format("{} was cut short after {:.1f} s: fulcrum was killed or is still recording, the disk filled, "
                        "or the file was "
                        "truncated. What it holds is reported.",
                        reader.path(), to_seconds(recording.duration())));
    }
    if (catalog.trimmed_before != 0 && !catalog.trace)
        warnings.push_back(fmt::format("--last dropped the first {:.1f} s, and the figures are for the rest.",
                                       to_seconds(catalog.trimmed_before)));
    warnings.insert(warnings.end(), catalog.warnings.begin(), catalog.warnings.end());
    if (catalog.checkpoint.lost_events != 0) {
        warnings.push_back(fmt::format(
            "{} events were lost because {}", catalog.checkpoint.lost_events,
            catalog.trace
                ? "fulcrum was stopped, or a signal handler jumped out of a probe. Counts may be low by as many."
                : "fulcrum fell behind the program. Lower --frequency."));
    }
    add_changed_sources(catalog, warnings);
    add_module_gaps(catalog, attribution, warnings);
    add_stack_gaps(attribution, warnings);
    return warnings;
}

}  // namespace

Events RunTotals::begin_recording(const Recording& recording) {
    const recording::Start& start = recording.catalog().start;
    if (profile_.mode.empty()) {
        profile_.mode = start.mode;
        profile_.command = start.command;
        profile_.attached_pid = start.attached_pid;
        profile_.began = start.realtime;
    }
    if (!starts_.emplace(start.realtime, start.monotonic).second)
        add_warning(recording.reader().path() +
                        " is the same recording as an earlier one, so it counts twice and intervals are too narrow.",
                    false);
    return {Event::samples};
}

void RunTotals::sample(const Sample& sample) {
    if (!sample.is_running()) return;
    attribution_.total += sample.weight;
    if (sample.origin.module != 0) attribution_.by_module[sample.origin.module] += sample.weight;
    if (sample.origin.root != Label::none) attribution_.by_label[sample.origin.root] += sample.weight;
    if (sample.origin.is_unnamed) attribution_.unnamed_code += sample.weight;
}

// A thousand ranks say much the same, each with figures of its own.
void RunTotals::add_warning(const std::string& warning, bool is_of_rank) {
    constexpr ptrdiff_t most_alike = 3;
    const auto wording = [](std::string text) {
        std::erase_if(text, [](unsigned char letter) { return std::isdigit(letter) != 0; });
        return text;
    };
    if (std::ranges::count(profile_.warnings, warning) != 0) return;
    if (is_of_rank && std::ranges::count(profile_.warnings, wording(warning), wording) >= most_alike) return;
    profile_.warnings.push_back(warning);
}

void RunTotals::end_recording(const Recording& recording) {
    const Catalog& catalog = recording.catalog();
    // Of several statuses, a failure is the one worth knowing.
    if (catalog.end && catalog.end->has_exit_status && profile_.exit_status.value_or(0) == 0) {
        profile_.exit_status = static_cast<int>(catalog.end->exit_status);
        profile_.signal = static_cast<int>(catalog.end->signal);
    }
    profile_.unfiltered_processor_time += recording.processor_time();
    for (const auto& [id, module] : catalog.modules.all()) profile_.builds[file_name(module.path)] = module.build_id;
    for (const recording::Command& command : catalog.commands) profile_.commands[command.pid] = command.words;
    profile_.lost_events += catalog.checkpoint.lost_events;
    profile_.program_ran_on = profile_.program_ran_on || (catalog.end && catalog.end->program_ran_on);
    profile_.period = std::max(profile_.period, catalog.start.period);
    profile_.complete = profile_.complete && catalog.end && !recording.reader().damaged();
    profile_.emptiness_explained = profile_.emptiness_explained || catalog.emptiness_explained || !profile_.complete;
    Nanos& duration = durations_[recording.placed().job];
    duration = std::max(duration, recording.duration());
    for (const std::string& warning : gaps_in_recording(recording, std::exchange(attribution_, {})))
        add_warning(warning, !catalog.start.job.empty());
}

void RunTotals::finish(Profile& profile) {
    for (const auto& [job, duration] : durations_) profile_.duration += duration;
    profile = std::move(profile_);
}

}  // namespace fulcrum::analysis
