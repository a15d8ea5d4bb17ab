// What set the length of an explained run: by function, by line and by job.
#include <fmt/format.h>

#include "present/sections/explain.h"

namespace fulcrum::present {

namespace {

using analysis::Explanation;
using analysis::PathJob;
using analysis::PathKind;
using analysis::PathRow;

Nanos time_of(const Explanation& found, PathKind kind) {
    Nanos time = 0;
    for (const PathRow& row : found.path) time += row.kind == kind ? row.time : 0;
    return time;
}

Rows<const PathRow*> path_rows(const Explanation& found, const std::vector<PathRow>& path, const std::string& key) {
    Rows rows(all_of(path), key);
    rows.shown("path", Unit::percent, [&](const PathRow& row) { return share_of(row.time, found.length); })
        .both("seconds", "time", Unit::time, &PathRow::time)
        .data("processor_seconds", Unit::time,
              [](const PathRow& row) { return only_if(row.kind == PathKind::running, row.processor_time); })
        .shown("CPU", Unit::percent, [&](const PathRow& row) {
            return only_if(row.kind == PathKind::running, share_of(row.processor_time, found.processor_time));
        });
    add_path_columns(rows, std::identity());
    return rows;
}

// A row is worth showing if it is a large part of the path or of the CPU time.
void show_largest(const Explanation& found, Rows<const PathRow*>& rows, const std::string& title, size_t top) {
    rows.show(title, top, [&](const PathRow& row) {
        const double share = std::max(share_of(row.time, found.length).value_or(0),
                                      share_of(row.processor_time, found.processor_time).value_or(0));
        return share >= 0.5 ? static_cast<uint64_t>(share * 1000) : 0;
    });
    std::ranges::sort(rows.section.shown_rows);
}

std::string division_of(const Explanation& found) {
    Words parts;
    for (const auto& [kind, words] : {std::pair(PathKind::running, "running"),
                                      {PathKind::ready, "waiting for a processor"},
                                      {PathKind::outside, "waiting on the outside world"},
                                      {PathKind::unknown, "in waits of unknown cause"}}) {
        if (time_of(found, kind) > found.length / 500)
            parts.push_back(fmt::format("{} {}", format_share(time_of(found, kind), found.length), words));
    }
    return fmt::format(
        "The chain of work and waits that set the run's length: {}. CPU is a function's share of the processor time of "
        "all threads.",
        fmt::join(parts, ", "));
}

void add_jobs(const Explanation& found, size_t top, Report& report) {
    Rows rows(largest_of(found.jobs, [](const PathJob& job) { return std::pair(job.on_path + 1, job.processor_time); }),
              "critical_jobs");
    rows.shown("path", Unit::percent, [&](const PathJob& job) { return share_of(job.on_path, found.length); })
        .both("seconds", "time", Unit::time, &PathJob::on_path)
        .both("processor_seconds", "CPU", Unit::time, &PathJob::processor_time)
        .both("start_seconds", "from", Unit::time, &PathJob::began)
        .both("end_seconds", "to", Unit::time, &PathJob::ended)
        .both("pid", "pid", Unit::number, &PathJob::pid, Style::spare)
        .data("command", Unit::text, [](const PathJob& job) { return format_command(job.command); })
        .shown("command", Unit::text, [](const PathJob& job) { return format_brief_command(job.command); });
    const bool has_several =
        std::ranges::any_of(found.jobs, [&](const PathJob& job) { return job.pid != found.jobs.front().pid; });
    if (has_several)
        rows.show("Critical path by job", top,
                  [&](const PathJob& job) { return job.on_path > found.length / 1000 ? job.on_path : 0; });
    report.add(rows);

    using analysis::IdlePeriod;
    Rows idle(all_of(found.idle), "idle");
    idle.both("start_seconds", "from", Unit::time, &IdlePeriod::began)
        .both("seconds", "for", Unit::time, &IdlePeriod::length)
        .data("processors", Unit::real, &IdlePeriod::processors)
        .shown("idle", Unit::figure,
               [&](const IdlePeriod& one) { return fmt::format("{:.1f} of {}", one.processors, found.processors); })
        .data("pid", Unit::number, [&](const IdlePeriod& one) { return found.jobs[one.job].pid; })
        .shown("on the path", Unit::text,
               [&](const IdlePeriod& one) { return format_brief_command(found.jobs[one.job].command); });
    if (has_several)
        idle.show("When processors stood idle", top,
                  [&](const IdlePeriod& one) { return one.length > found.length / 50 ? one.length : 0; });
    std::ranges::sort(idle.section.shown_rows);
    report.add(idle);

    // The ranks of a job, and the workers of a program, all have one command.
    const auto largest = std::ranges::max_element(found.jobs, {}, &PathJob::on_path);
    if (has_several && largest->on_path >= found.length / 10 &&
        std::ranges::count(found.jobs, largest->command, &PathJob::command) == 1) {
        report.summary.push_back(
            {"critical_job",
             fmt::format("The job {} is {} of the critical path.", format_brief_command(largest->command),
                         format_share(largest->on_path, found.length)),
             "critical_jobs",
             {},
             largest->on_path,
             {},
             {.pid = largest->pid}});
    }
}

void find_on_path(const Explanation& found, std::vector<Conclusion>& summary) {
    const auto add = [&](const char* kind, const PathRow& row, const std::string& text, Nanos time) {
        summary.push_back({kind, text, "critical_path", row.place, time});
    };
    const auto largest = [&](PathKind kind) { return std::ranges::find(found.path, kind, &PathRow::kind); };
    const auto share = [&](Nanos time) { return format_share(time, found.length); };
    if (const auto row = largest(PathKind::running);
        row != found.path.end() && row->time >= found.length / 20 && row->processor_time != 0) {
        add("critical_path", *row,
            fmt::format("{} is {} of the critical path, and {} of the processor time.", short_name(row->place.function),
                        share(row->time), format_share(row->processor_time, found.processor_time)),
            row->time);
    }
    if (const Nanos time = time_of(found, PathKind::outside); time > found.length / 5) {
        const PathRow& row = *largest(PathKind::outside);
        add("outside_wait", row,
            fmt::format("{} of the run is waiting on the outside world. The most, {}, is in {}.", share(time),
                        share(row.time), format_path_row(row)),
            time);
    }
    if (const Nanos time = time_of(found, PathKind::ready); time > found.length / 5) {
        summary.push_back({"ready",
                           fmt::format("For {} of the run, the work that mattered was ready and had no processor. "
                                       "Give it more than {}, or run less beside it.",
                                       share(time), found.processors),
                           "critical_path",
                           {},
                           time});
    }
    if (const Nanos time = time_of(found, PathKind::unknown); time > found.length / 10) {
        const PathRow& row = *largest(PathKind::unknown);
        add("unknown_wait", row,
            fmt::format("{} of the run is in waits whose cause was not seen, mostly in {}. The path may go through "
                        "other threads there, and the predictions' intervals allow for that.",
                        share(time), short_name(row.place.function)),
            time);
    }
}

}  // namespace

const char* name_of(PathKind kind) {
    return std::array{"running", "ready", "outside", "unknown"}.at(static_cast<size_t>(kind));
}

std::string format_path_row(const PathRow& row) {
    std::string name = short_name(row.place.function);
    switch (row.kind) {
        case PathKind::running: return name;
        case PathKind::ready: return name + ", waiting for a processor";
        case PathKind::outside: return fmt::format("{}, waiting for {}", name, row.cause);
        default: return name + ", in a wait of unknown cause";
    }
}

void add_critical_path(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.explanation) return;
    const Explanation& found = *profile.explanation;
    report.add(Record("replay")
                   .add("processors", Unit::count, found.processors)
                   .add("steps", Unit::count, found.steps)
                   .add("seconds", Unit::duration, found.replayed)
                   .add("inferred_wait_seconds", Unit::duration, found.inferred));
    auto functions = path_rows(found, found.path, "critical_path");
    show_largest(found, functions, "Critical path", top);
    functions.section.before = {{division_of(found)}};
    report.add(functions);
    auto lines = path_rows(found, found.lines, "critical_lines");
    show_largest(found, lines, "Critical path by line", top);
    report.add(lines);
    add_jobs(found, top, report);
    find_on_path(found, report.summary);
}

}  // namespace fulcrum::present
