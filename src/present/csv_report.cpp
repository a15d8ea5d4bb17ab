#include "present/csv_report.h"

#include <fmt/format.h>

#include <sstream>

#include "base/failure.h"
#include "present/json_report.h"
#include "present/page.h"

namespace fulcrum::present {
namespace {

using Tables = std::map<std::string, Json>;

bool is_table(const Json& value) { return value.is_array() && (value.empty() || value[0].is_object()); }

// A list inside the rows becomes a table of its own, whose rows begin with what names their parent.
void add_table(const std::string& name, const Json& rows, const Json& parent, Tables& tables) {
    tables.try_emplace(name, Json::array());
    for (const Json& row : rows) {
        Json flat = parent;
        Json identity = Json::object();
        for (const auto& [key, value] : row.items()) {
            if (value.is_array()) continue;
            flat[key] = value;
            if (value.is_string() || key == "line" || key == "pid") identity["of_" + key] = value;
        }
        tables[name].push_back(std::move(flat));
        for (const auto& [key, value] : row.items()) {
            if (parent.empty() && is_table(value)) add_table(fmt::format("{}.{}", name, key), value, identity, tables);
        }
    }
}

void find_tables(const std::string& prefix, const Json& object, Tables& tables) {
    for (const auto& [key, value] : object.items()) {
        if (is_table(value) && key != "warnings" && key != "command" && key != "missing_ranks")
            add_table(prefix + key, value, Json::object(), tables);
        if (value.is_object()) find_tables(prefix + key + ".", value, tables);
    }
}

// As RFC 4180 has it. A spreadsheet would run text that begins like a formula, so that gets an apostrophe.
std::string cell_of(const Json& value) {
    if (!value.is_string() && dump(value) == "null") return "";
    if (!value.is_string() && !value.is_object()) return value.dump();
    std::istringstream lines(value.is_string() ? value.get<std::string>() : dump(value));
    std::string text;
    for (std::string line; std::getline(lines, line);) text += printable(line) + (lines.eof() ? "" : "\n");
    const size_t first = text.find_first_not_of(" \n");
    std::string cell =
        first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos ? "\"'"
                                                                                                           : "\"";
    for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
    return cell + '"';
}

}  // namespace

std::string csv_cell(const std::string& text) { return cell_of(text); }

std::string csv_report(const analysis::Profile& profile, const std::string& table) {
    Tables tables;
    find_tables("", report_of(profile), tables);
    if (!tables.contains(table)) {
        std::vector<std::string> names;
        for (const auto& [name, rows] : tables) names.push_back(name);
        throw Failure("this recording has no table called {}. It has {}.", table, fmt::join(names, ", "));
    }
    if (tables[table].empty()) return "";
    std::vector<std::string> columns;
    for (const Json& row : tables[table]) {
        for (const auto& [key, value] : row.items()) {
            if (std::ranges::find(columns, key) == columns.end()) columns.push_back(key);
        }
    }
    std::string text = fmt::format("{}\n", fmt::join(columns, ","));
    for (const Json& row : tables[table]) {
        for (const std::string& column : columns) text += cell_of(row.value(column, Json())) + ",";
        text.back() = '\n';
    }
    return text;
}

}  // namespace fulcrum::present
