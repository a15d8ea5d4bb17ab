#include "present/report/section.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.h"
#include "base/short_name.h"
#include "present/report/format.h"

namespace fulcrum::present {

namespace {

std::string text_of_whole(uint64_t value, Unit unit) {
    switch (unit) {
        case Unit::count: return format_count(value);
        case Unit::bytes: return format_bytes(value);
        case Unit::time: return format_time(value);
        case Unit::duration: return format_duration(value);
        case Unit::moment: return fmt::format("{:.6f} s", to_seconds(value));
        default: return std::to_string(value);
    }
}

}  // namespace

std::vector<const Column*> Section::shown_columns() const {
    std::vector<const Column*> found;
    for (const Column& column : columns) {
        if (column.title) found.push_back(&column);
    }
    const auto place = [](const Column* column) {
        return std::tuple(column->style != Style::leads, !is_number(column->unit), column->unit == Unit::number);
    };
    if (key) std::ranges::stable_sort(found, {}, place);
    return found;
}

std::string text_of(const Column& column, size_t row) {
    const Value value = column.at(row);
    if (const auto* text = std::get_if<std::string>(&value))
        return column.unit == Unit::function ? short_name(*text) : *text;
    if (const auto* link = std::get_if<Link>(&value)) return link->text;
    if (const auto* whole = std::get_if<uint64_t>(&value))
        return *whole == 0 && column.style == Style::unless_zero ? "" : text_of_whole(*whole, column.unit);
    if (const auto* whole = std::get_if<int64_t>(&value)) return std::to_string(*whole);
    if (const auto* real = std::get_if<double>(&value))
        return column.unit == Unit::percent ? fmt::format("{:.1f}%", *real) : fmt::format("{:.12g}", *real);
    if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "yes" : "no";
    return std::holds_alternative<std::monostate>(value) ? "-" : "";
}

}  // namespace fulcrum::present
