// Values for options that come from elsewhere than the command line.
#pragma once

#include "base/text.h"

namespace fulcrum::settings {

constexpr size_t largest_file = 64 << 10;

struct Setting {
    std::string command;  // Empty if it is for any.
    std::string key;      // In lower case and with dashes, as its option is.
    Words values;
    std::string origin;  // FILE:LINE, or the variable.
    bool is_from_file = false;
};

// Throws Failure, with the line, for what is not TOML or holds more than values and lists of them.
std::vector<Setting> parse_file(std::string_view text, const std::string& path);

// A variable is one value, unless it is written as a TOML list of strings.
Words values_of_variable(const std::string& text);

struct Found {
    std::vector<Setting> settings;  // Each comes before those that it overrides.
    Words files;
    Words warnings;
};

// From the variables, then the project's file, then the user's. Throws Failure.
Found find_settings(const Words& commands);

}  // namespace fulcrum::settings
