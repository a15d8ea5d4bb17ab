// A report as data.
#pragma once

#include <nlohmann/json.hpp>

#include "present/report/report.h"

namespace fulcrum::present {

using Json = nlohmann::ordered_json;

// Names come from the program, and need not be UTF-8.
inline std::string dump(const Json& value, int indent = -1) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json json_of(const Section& section);
Json json_of(const Report& report);
inline std::string json_text(const Report& report) { return dump(json_of(report), 2) + "\n"; }

// Each list of a report, by its path. A list inside another's rows becomes a table too, whose rows begin with what
// names their parent.
std::map<std::string, Json> flat_tables(const Report& report);
// Of all the rows, in order.
Words columns_of(const Json& table);

}  // namespace fulcrum::present
