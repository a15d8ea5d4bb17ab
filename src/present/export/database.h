// Just enough of SQLite to fill new tables. Values are only ever bound, so no name can become SQL.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/output.h"
#include "present/formats/json.h"

struct sqlite3;
struct sqlite3_stmt;

namespace fulcrum::present {

// Everything throws Failure.
class Database {
public:
    explicit Database(const Output& output);
    ~Database();
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;

    void run(const char* statements);

    // `table` may have a list of columns after its name.
    template <class... Values>
    void insert(std::string_view table, const Values&... values) {
        sqlite3_stmt* statement = inserter(table, sizeof...(values));
        int column = 0;
        (bind(statement, ++column, values), ...);
        step(statement);
    }

    // With a column for each key of the rows. Neither those nor `name` may come from the program.
    void add_table(const std::string& name, const Json& rows);

private:
    sqlite3_stmt* inserter(std::string_view table, size_t columns);
    void step(sqlite3_stmt* statement);
    void check(int status) const;

    void bind_integer(sqlite3_stmt* statement, int column, int64_t value);
    void bind(sqlite3_stmt* statement, int column, double value);
    void bind(sqlite3_stmt* statement, int column, std::string_view text);
    template <std::integral Number>
    void bind(sqlite3_stmt* statement, int column, Number value) {
        bind_integer(statement, column, static_cast<int64_t>(value));
    }
    template <class Value>
    void bind(sqlite3_stmt* statement, int column, const std::optional<Value>& value) {
        if (value) bind(statement, column, *value);
    }

    std::string shown_as_;
    sqlite3* connection_ = nullptr;
    std::map<std::string, sqlite3_stmt*, std::less<>> inserters_;
};

}  // namespace fulcrum::present
