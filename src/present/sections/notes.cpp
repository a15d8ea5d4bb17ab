// The counters and marks of fulcrum.h.
#include <fmt/format.h>

#include "present/sections/sections.h"

namespace fulcrum::present {

void add_notes(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.trace) return;
    const analysis::Trace& trace = *profile.trace;
    report.add(Rows(all_of(trace.counters), "counters")
                   .both("name", "counter", Unit::text, key_of_entry)
                   .both("count", "values", Unit::count, [](const auto& one) { return one.second.count; })
                   .both("min", "least", Unit::real, [](const auto& one) { return one.second.least; })
                   .both("max", "most", Unit::real, [](const auto& one) { return one.second.most; })
                   .both("mean", "mean", Unit::real,
                         [](const auto& one) { return one.second.sum / static_cast<double>(one.second.count); })
                   .both("last", "last", Unit::real, [](const auto& one) { return one.second.last; })
                   .show(format_title("Counters", trace.counters.size(), top), top));
    report.add(Rows(all_of(trace.marks), "marks")
                   .both("name", "mark", Unit::text, key_of_entry)
                   .both("count", "count", Unit::count, [](const auto& one) { return one.second.count; })
                   .both("first_seconds", "first", Unit::moment, [](const auto& one) { return one.second.first; })
                   .both("last_seconds", "last", Unit::moment, [](const auto& one) { return one.second.last; })
                   .show(format_title("Marks", trace.marks.size(), top), top));
}

}  // namespace fulcrum::present
