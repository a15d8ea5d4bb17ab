#include "present/formats/json.h"

#include <fmt/format.h>

#include "base/clock.h"

namespace fulcrum::present {

namespace {

using Tables = std::map<std::string, Json>;

Json json_of_value(const Value& value, Unit unit) {
    const bool is_time = unit == Unit::time || unit == Unit::duration || unit == Unit::moment;
    if (const auto* whole = std::get_if<uint64_t>(&value)) return is_time ? Json(to_seconds(*whole)) : Json(*whole);
    if (const auto* real = std::get_if<double>(&value)) return is_time ? *real / second : *real;
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
    if (const auto* whole = std::get_if<int64_t>(&value)) return *whole;
    if (const auto* truth = std::get_if<bool>(&value)) return *truth;
    if (const auto* section = std::get_if<std::shared_ptr<const Section>>(&value)) return json_of(**section);
    return nullptr;
}

Json json_of_row(const Section& section, size_t row) {
    Json object = Json::object();
    for (const Column& column : section.columns) {
        if (!column.key) continue;
        const Value value = column.at(row);
        if (column.key->empty() && !section.is_record) return json_of_value(value, column.unit);
        if (!std::holds_alternative<Absent>(value)) object[*column.key] = json_of_value(value, column.unit);
    }
    return object;
}

void add_table(const std::string& name, const Json& rows, const Json& parent, Tables& tables) {
    Json& table = tables.try_emplace(name, Json::array()).first->second;
    for (const Json& row : rows) {
        Json flat = parent;
        Json identity = Json::object();
        for (const auto& [key, value] : row.items()) {
            if (value.is_array()) continue;
            flat[key] = value;
            if (value.is_string() || key == "line" || key == "pid") identity["of_" + key] = value;
        }
        table.push_back(std::move(flat));
        for (const auto& [key, value] : row.items()) {
            if (parent.empty() && value.is_array()) add_table(fmt::format("{}.{}", name, key), value, identity, tables);
        }
    }
}

}  // namespace

Json json_of(const Section& section) {
    if (section.is_record) return json_of_row(section, 0);
    Json rows = Json::array();
    for (size_t row = 0; row < section.rows; ++row) rows.push_back(json_of_row(section, row));
    return rows;
}

Json json_of(const Report& report) {
    Json all = Json::object();
    for (const Section& section : report.sections) {
        if (!section.key) continue;
        Json* place = &all;
        for (const std::string& part : split(*section.key, ".")) place = &(*place)[part];
        if (section.is_record) {
            place->update(json_of(section));
        } else {
            *place = json_of(section);
        }
    }
    return all;
}

Tables flat_tables(const Report& report) {
    Tables tables;
    for (const Section& section : report.sections) {
        if (section.key && !section.is_record) add_table(*section.key, json_of(section), Json::object(), tables);
    }
    return tables;
}

Words columns_of(const Json& table) {
    Words columns;
    for (const Json& row : table) {
        for (const auto& [key, value] : row.items()) {
            if (std::ranges::count(columns, key) == 0) columns.push_back(key);
        }
    }
    return columns;
}

}  // namespace fulcrum::present
