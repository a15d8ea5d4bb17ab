// The tables and views of ROCm's rocpd database, version 3.
#pragma once

#include <string>

namespace fulcrum::present::rocpd {

// The SQL that makes the tables under their plain names. `guid` tells this file's rows from those of other files.
std::string tables_for(const std::string& guid);
// The SQL that puts the guid into the tables' names, as rocpd's tools need, and makes the views.
std::string views_for(const std::string& guid);

}  // namespace fulcrum::present::rocpd
