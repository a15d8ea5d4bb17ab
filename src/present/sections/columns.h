// Columns and tables that several sections have.
#pragma once

#include "present/sections/sections.h"

namespace fulcrum::present {

enum class Measure : uint8_t { samples, calls };

constexpr auto by_cost = [](const auto& row) {
    return std::tuple(row.times.self, row.times.total, row.times.wait, row.times.calls);
};

template <class Item, class Get>
void add_place(Rows<Item>& rows, const std::string& prefix, Get place_in) {
    rows.data(prefix + "function", Unit::text, [=](const auto& row) { return std::invoke(place_in, row).function; })
        .data(prefix + "file", Unit::text, [=](const auto& row) { return std::invoke(place_in, row).file; })
        .data(prefix + "line", Unit::number, [=](const auto& row) { return std::invoke(place_in, row).line; });
}

Rows<analysis::CodePlace> places_of(std::vector<analysis::CodePlace> places);
Rows<analysis::CodePlace> callers_of(const analysis::Site& site);

// `index_in` gives a row's index in Trace::sites.
template <class Item, class Get>
void add_site(Rows<Item>& rows, const analysis::Trace& trace, Get index_in) {
    add_place(rows, "", [=, &trace](const auto& row) { return trace.sites[std::invoke(index_in, row)].innermost(); });
    rows.data("callers", Unit::table,
              [=, &trace](const auto& row) { return callers_of(trace.sites[std::invoke(index_in, row)]); });
}

// For rows that have `times`.
template <class Item>
void add_times(Rows<Item>& rows, Measure measure) {
    if (measure == Measure::calls) rows.data("calls", Unit::count, [](const auto& row) { return row.times.calls; });
    rows.data("self_seconds", Unit::time, [](const auto& row) { return row.times.self; });
    rows.data("total_seconds", Unit::time, [](const auto& row) { return row.times.total; });
    if (measure != Measure::samples) return;
    rows.data("wait_seconds", Unit::time, [](const auto& row) { return row.times.wait; });
    rows.data("idle_seconds", Unit::time, [](const auto& row) { return row.times.wait - row.times.stalled; });
}

// These have the columns of data that samples and traces share. Regions have no module, file or line.
Rows<const analysis::Function*> function_rows(const analysis::Breakdown& breakdown, Measure measure,
                                              const std::string& key, bool are_regions = false);
Rows<const analysis::Thread*> thread_rows(const analysis::Breakdown& breakdown, Measure measure,
                                          const std::string& key);
Rows<const analysis::CallUse*> call_use_rows(const analysis::Trace& trace, std::vector<const analysis::CallUse*> uses,
                                             const std::string& key);

// A flat list, because many JSON readers refuse nesting as deep as a stack.
void add_tree_as_data(const analysis::Breakdown& breakdown, Measure measure, const std::string& key, Report& report);
// The heaviest paths by `time`, which is Times::total or Times::stalled, in about `most_rows` rows.
void add_tree_for_readers(const analysis::Breakdown& breakdown, Measure measure, Nanos analysis::Times::*time,
                          size_t most_rows, Report& report);

}  // namespace fulcrum::present
