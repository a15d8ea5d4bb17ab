// Words that the parts of an explained run's report have in common.
#pragma once

#include "present/sections/sections.h"

namespace fulcrum::present {

const char* name_of(analysis::PathKind kind);

// "parse", or "fetch, waiting for 10.0.0.7:5432".
std::string format_path_row(const analysis::PathRow& row);

// "If parse took 50% less time, the run would take 21% less (19 to 23)."
std::string prediction(const analysis::Speedup& change);

template <class Item, class Get>
void add_path_columns(Rows<Item>& rows, Get row_in) {
    rows.data("kind", Unit::text, [=](const auto& item) { return name_of(row_in(item).kind); })
        .data("name", Unit::text, [=](const auto& item) { return row_in(item).place.function; })
        .data("cause", Unit::text,
              [=](const auto& item) { return only_if(!row_in(item).cause.empty(), row_in(item).cause); })
        .data("file", Unit::text, [=](const auto& item) { return row_in(item).place.file; })
        .data("line", Unit::number, [=](const auto& item) { return row_in(item).place.line; })
        .shown("function", Unit::text, [=](const auto& item) { return format_path_row(row_in(item)); })
        .shown("where", Unit::text,
               [=](const auto& item) { return link_to(row_in(item).place.file, row_in(item).place.line); });
}

}  // namespace fulcrum::present
