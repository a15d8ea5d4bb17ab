#include "present/export/database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <filesystem>

#include "base/failure.h"
#include "present/report/format.h"

namespace fulcrum::present {

// An absolute path cannot be taken for a URI.
Database::Database(const Output& output) : shown_as_(output.path()) {
    if (output.draft_path().empty()) throw Failure("a database cannot go to a pipe or a device. Name a file with -o.");
    check(sqlite3_open_v2(std::filesystem::absolute(output.draft_path()).c_str(), &connection_,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr));
}

Database::~Database() {
    for (const auto& [table, statement] : inserters_) sqlite3_finalize(statement);
    sqlite3_close(connection_);
}

void Database::check(int status) const {
    if (status != SQLITE_OK && status != SQLITE_DONE)
        throw Failure("cannot write {}: {}. Choose another place with -o.", shown_as_, sqlite3_errmsg(connection_));
}

void Database::run(const char* statements) { check(sqlite3_exec(connection_, statements, nullptr, nullptr, nullptr)); }

sqlite3_stmt* Database::inserter(std::string_view table, size_t columns) {
    if (const auto known = inserters_.find(table); known != inserters_.end()) return known->second;
    sqlite3_stmt*& statement = inserters_[std::string(table)];
    std::string text = fmt::format("INSERT INTO {} VALUES (?", table);
    for (size_t i = 1; i < columns; ++i) text += ",?";
    check(sqlite3_prepare_v2(connection_, (text + ")").c_str(), -1, &statement, nullptr));
    return statement;
}

void Database::add_table(const std::string& name, const Json& rows) {
    const Words columns = columns_of(rows);
    run(fmt::format(R"(CREATE TABLE {} ("{}"))", name, fmt::join(columns, R"(", ")")).c_str());
    sqlite3_stmt* statement = inserter(name, columns.size());
    for (const Json& row : rows) {
        for (int column = 1; const std::string& key : columns) {
            const Json value = row.value(key, Json());
            if (value.is_number_float()) bind(statement, column, value.get<double>());
            if (value.is_number_integer()) bind(statement, column, value.get<int64_t>());
            if (value.is_boolean()) bind(statement, column, value.get<bool>());
            if (value.is_string()) bind(statement, column, value.get<std::string>());
            if (value.is_object()) bind(statement, column, dump(value));
            ++column;
        }
        step(statement);
    }
}

void Database::step(sqlite3_stmt* statement) {
    check(sqlite3_step(statement));
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

void Database::bind_integer(sqlite3_stmt* statement, int column, int64_t value) {
    check(sqlite3_bind_int64(statement, column, value));
}

void Database::bind(sqlite3_stmt* statement, int column, double value) {
    check(sqlite3_bind_double(statement, column, value));
}

void Database::bind(sqlite3_stmt* statement, int column, std::string_view text) {
    const std::string valid = as_utf8(text);
    check(sqlite3_bind_text64(statement, column, valid.data(), valid.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

}  // namespace fulcrum::present
