// What the JSON of samples and of traces have in common.
#pragma once

#include <nlohmann/json.hpp>

#include "analysis/profile.h"

namespace fulcrum::present {

using Json = nlohmann::ordered_json;

// Names come from the program, and need not be UTF-8.
inline std::string dump(const Json& value, int indent = -1) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

enum class Measure : uint8_t { samples, calls };

Json with_times(Json row, const analysis::Times& times, Measure measure);

// Each row goes through `extend` with its index, if that is given.
using Extend = std::function<void(Json&, size_t)>;
Json functions_of(const analysis::Breakdown& breakdown, Measure measure, const Extend& extend = {});
Json threads_of(const analysis::Breakdown& breakdown, Measure measure, const Extend& extend = {});
Json call_tree_of(const analysis::Breakdown& breakdown, Measure measure);

// `samples`, `functions`, `lines`, `threads` and `call_tree`.
Json samples_of(const analysis::Breakdown& breakdown);

}  // namespace fulcrum::present
