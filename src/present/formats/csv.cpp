#include "present/formats/csv.h"

#include <fmt/format.h>

#include <sstream>

#include "base/failure.h"
#include "present/formats/json.h"
#include "present/formats/text_writer.h"

namespace fulcrum::present {

namespace {

// As RFC 4180 has it. A spreadsheet would run text that begins like a formula, so that gets an apostrophe.
std::string csv_of(const Json& value) {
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

std::string csv_cell(const std::string& text) { return csv_of(text); }

std::string csv_text(const Report& report, const std::string& table) {
    const std::map<std::string, Json> tables = flat_tables(report);
    if (!tables.contains(table)) {
        Words names;
        for (const auto& [name, rows] : tables) names.push_back(name);
        throw Failure("this recording has no table called {}. It has {}.", table, fmt::join(names, ", "));
    }
    const Json& rows = tables.at(table);
    if (rows.empty()) return "";
    const Words columns = columns_of(rows);
    std::string text = fmt::format("{}\n", fmt::join(columns, ","));
    for (const Json& row : rows) {
        for (const std::string& column : columns) text += csv_of(row.value(column, Json())) + ",";
        text.back() = '\n';
    }
    return text;
}

}  // namespace fulcrum::present
