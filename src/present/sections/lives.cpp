// A trace's threads, with their lifetimes and who created and joined them.
#include <fmt/format.h>

#include "present/sections/columns.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

using analysis::Life;

static std::string history_of(const analysis::Profile& profile, const Life& life) {
    Words parts;
    if (life.creator && life.birth != wire::Birth::exec)
        parts.push_back(fmt::format("{} by {}", life.birth == wire::Birth::fork ? "forked" : "created",
                                    profile.threads[*life.creator].tid));
    if (!life.program.empty()) parts.push_back("ran " + life.program);
    if (life.joiner) parts.push_back(fmt::format("joined by {}", profile.threads[*life.joiner].tid));
    return fmt::to_string(fmt::join(parts, ", "));
}

void add_lives(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.trace) return;
    static constexpr std::array births = {"unknown", "thread", "fork", "exec"};
    const auto of_life = [&profile, &lives = profile.trace->lives](auto get) {
        return [&, get](const analysis::Thread& thread) {
            const auto found = lives.find(&thread - profile.threads.data());
            return value_of(std::invoke(get, found != lives.end() ? found->second : Life()));
        };
    };
    const auto tid_of = [&](std::optional<size_t> Life::*thread) {
        return of_life([&, thread](const Life& life) {
            const std::optional<size_t> row = life.*thread;
            return row ? std::optional(profile.threads[*row].tid) : std::nullopt;
        });
    };
    report.add(thread_rows(profile, Measure::calls, "threads")
                   .shown("in calls", Unit::duration, [](const analysis::Thread& thread) { return thread.times.total; })
                   .shown("calls", Unit::count, [](const analysis::Thread& thread) { return thread.times.calls; })
                   .both("start_seconds", "from", Unit::moment, of_life(&Life::began), Style::spare)
                   .both("end_seconds", "to", Unit::moment, of_life(&Life::ended), Style::spare)
                   .data("started_by", Unit::text, of_life([](const Life& life) {
                             return births[static_cast<size_t>(life.birth) % births.size()];
                         }))
                   .data("creator_tid", Unit::number, tid_of(&Life::creator))
                   .data("creator_pid", Unit::number, of_life([](const Life& life) {
                             return life.parent_pid != 0 ? std::optional(life.parent_pid) : std::nullopt;
                         }))
                   .data("joiner_tid", Unit::number, tid_of(&Life::joiner))
                   .data("program", Unit::text, of_life(&Life::program))
                   .shown("", Unit::text, of_life([&](const Life& life) { return history_of(profile, life); }))
                   .show(format_title("Threads", profile.thread_count(), top), top));
}

}  // namespace fulcrum::present
