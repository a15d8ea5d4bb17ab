// Times, places and names as the text reports write them.
#pragma once

#include <string>
#include <vector>

#include "wire/basics.h"

namespace fulcrum::present {

// A long name with its template arguments left out.
std::string short_name(const std::string& name);

std::string format_time(Nanos time);
std::string format_share(Nanos part, Nanos whole);
std::string format_place(const std::string& file, uint32_t line);
std::string trimmed(const std::string& source);

// As it would be typed to a shell.
std::string format_command(const std::vector<std::string>& words);

}  // namespace fulcrum::present
