#include "present/sections/columns.h"

#include "base/ranking.h"

namespace fulcrum::present {

using analysis::Breakdown;
using analysis::CallUse;
using analysis::Function;
using analysis::Thread;

Rows<analysis::CodePlace> places_of(std::vector<analysis::CodePlace> places) {
    Rows<analysis::CodePlace> rows(std::move(places));
    add_place(rows, "", std::identity());
    return rows;
}

Rows<analysis::CodePlace> callers_of(const analysis::Site& site) {
    return places_of({site.places.begin() + (site.places.empty() ? 0 : 1), site.places.end()});
}

static auto callers_of(const Breakdown& breakdown, const Function& function, Measure measure) {
    auto callers = all_of(function.callers);
    put_largest_first(callers, [](const auto* caller) { return caller->second.total; });
    Rows rows(std::move(callers));
    rows.data("name", Unit::text, [&](const auto& caller) { return breakdown.functions[caller.first].name; });
    if (measure == Measure::calls)
        rows.data("calls", Unit::count, [](const auto& caller) { return caller.second.calls; });
    rows.data("total_seconds", Unit::time, [](const auto& caller) { return caller.second.total; });
    if (measure == Measure::samples)
        rows.data("wait_seconds", Unit::time, [](const auto& caller) { return caller.second.wait; });
    return rows;
}

Rows<const Function*> function_rows(const Breakdown& breakdown, Measure measure, const std::string& key,
                                    bool are_regions) {
    Rows rows(
        largest_of(breakdown.functions, [](const Function& one) { return std::pair(by_cost(one), one.throttled); }),
        key);
    rows.data("name", Unit::text, &Function::name);
    if (!are_regions)
        rows.data("module", Unit::text, &Function::module)
            .data("file", Unit::text, &Function::file)
            .data("line", Unit::number, &Function::line);
    add_times(rows, measure);
    return rows.data("callers", Unit::table,
                     [&breakdown, measure](const Function& one) { return callers_of(breakdown, one, measure); });
}

Rows<const Thread*> thread_rows(const Breakdown& breakdown, Measure measure, const std::string& key) {
    // A trace knows of a thread even if it made no call.
    const auto weight = [=](const Thread& one) {
        return std::pair(by_cost(one), measure == Measure::calls && one.is_selected);
    };
    Rows rows(largest_of(breakdown.threads, weight), key);
    rows.both("pid", "pid", Unit::number, &Thread::pid)
        .both("tid", "tid", Unit::number, &Thread::tid)
        .both("name", "name", Unit::text, &Thread::name)
        .data("process", Unit::text, &Thread::process);
    add_times(rows, measure);
    return rows.data("rank", Unit::number, [](const Thread& one) { return only_if(one.rank.has_value(), one.rank); });
}

Rows<const CallUse*> call_use_rows(const analysis::Trace& trace, std::vector<const CallUse*> uses,
                                   const std::string& key) {
    Rows rows(std::move(uses), key);
    add_site(rows, trace, &CallUse::site);
    return rows.data("call", Unit::text, &CallUse::call)
        .data("calls", Unit::count, [](const CallUse& use) { return use.calls.count; })
        .data("seconds", Unit::duration, [](const CallUse& use) { return use.calls.time; })
        .data("bytes", Unit::bytes, &CallUse::bytes)
        .data("failures", Unit::count, &CallUse::failures);
}

}  // namespace fulcrum::present
