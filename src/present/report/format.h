// Places, names and commands as the text reports write them.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "analysis/filter.h"
#include "analysis/results/trace.h"
#include "base/figures.h"
#include "base/short_name.h"
#include "present/report/section.h"
#include "wire/trace/kinds.h"

namespace fulcrum::present {

std::string format_thread(const analysis::Thread& thread);
// Says so if a table has only `shown` of its `rows`.
std::string format_title(const std::string& title, size_t rows, size_t shown);
const char* name_of(wire::OperationKind kind);
Link home_of(const analysis::Function& function);
Link link_to(const std::string& file, uint32_t line);
Link link_to(const analysis::CodePlace& place);
// With its callers, up to `depth` places in all.
Link link_to(const analysis::Site& site, size_t depth = SIZE_MAX);
analysis::CodePlace place_of(const analysis::Function& function);
// The options that give it, each followed by its value.
std::vector<std::string> options_of(const analysis::Filter& filter);
// As it would be typed, or "" if it lets everything through.
std::string format_filter(const analysis::Filter& filter);

// With bytes that are not UTF-8 replaced.
std::string as_utf8(std::string_view text);

// As it would be typed to a shell.
std::string format_command(const std::vector<std::string>& words);
// Short enough for a table. A long one keeps the file that it most likely works on.
std::string format_brief_command(const std::vector<std::string>& words);

// Without a minus sign on zero.
inline double to_tenths(double value) { return std::round(10 * value) / 10 + 0.0; }

}  // namespace fulcrum::present
