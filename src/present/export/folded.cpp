// One line for each stack: its functions with semicolons between, a space, and its time in nanoseconds.
#include <fmt/core.h>

#include "analysis/events/replay.h"
#include "base/failure.h"
#include "present/export/export.h"
#include "present/export/stack_totals.h"
#include "present/page.h"

namespace fulcrum::present {

void export_folded(const Export& job) {
    using analysis::TimeKind;
    constexpr size_t most_held = 32 << 20;
    analysis::breakdown_of(job.profile, job.time);
    analysis::Symbols symbols;
    std::vector<std::string> names;
    // Stacks that differ only in thread or line are one here.
    std::map<std::string, Nanos> lines;
    size_t held = 0;
    const auto write_lines = [&] {
        for (const auto& [stack, time] : std::exchange(lines, {}))
            job.output.write(fmt::format("{} {}\n", stack, time));
        held = 0;
    };
    StackTotals totals(symbols, [&](uint32_t, std::span<const uint32_t> places, const StackTotals::Sums& sums) {
        const Nanos time = job.time == TimeKind::traced    ? sums.traced
                           : job.time == TimeKind::waiting ? sums.waiting
                                                           : sums.running;
        if (time == 0) return;
        while (names.size() < symbols.functions.size()) {
            // The format has no escapes.
            std::string& name = names.emplace_back(printable(symbols.functions[names.size()].name));
            std::ranges::replace(name, ';', ':');
        }
        std::string stack;
        for (const uint32_t place : places)
            stack.append(stack.empty() ? "" : ";").append(names[symbols.places[place].function]);
        const auto [entry, added] = lines.try_emplace(std::move(stack));
        entry->second += time;
        if (added && (held += entry->first.size()) > most_held) write_lines();
    });
    analysis::replay(job.request, symbols, totals);
    totals.finish();
    if (names.empty())
        throw Failure("the recording has none of that kind of time. --time chooses processor, waiting or traced time.");
    write_lines();
}

}  // namespace fulcrum::present
