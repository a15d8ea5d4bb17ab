// The command line of each process, which in a build tells what a compiler was compiling.
#include "base/ranking.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

void add_commands(const analysis::Profile& profile, size_t top, Report& report) {
    struct Command {
        uint32_t pid;
        const Words* words;
        Nanos time;
    };
    if (profile.commands.size() < 2) return;
    std::map<uint32_t, Nanos> times;
    for (const analysis::Thread& thread : profile.threads) {
        if (thread.is_selected) times[thread.pid] += thread.times.self;
    }
    std::vector<Command> commands;
    for (const auto& [pid, words] : profile.commands) {
        if (times.contains(pid) || !profile.filter.narrows()) commands.push_back({pid, &words, times[pid]});
    }
    put_largest_first(commands, &Command::time);
    Rows rows(std::move(commands), "commands");
    if (!profile.coverage)
        rows.both("self_seconds", profile.trace ? "in calls" : "running", Unit::time, &Command::time);
    rows.both("pid", "pid", Unit::number, &Command::pid)
        .data("command", Unit::text, [](const Command& one) { return format_command(*one.words); })
        .shown("command", Unit::text, [](const Command& one) { return format_brief_command(*one.words); });
    // An explained run has a table of its own, and a job's ranks all have one command.
    if (!profile.explanation && !profile.job)
        rows.show(format_title("Commands", rows.size(), top), top, [](const Command& one) { return one.time; });
    report.add(rows);
}

}  // namespace fulcrum::present
