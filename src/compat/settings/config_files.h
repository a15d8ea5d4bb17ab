// rocprof-sys's config files, in text, JSON or XML.
#pragma once

#include "compat/settings/product.h"
#include "compat/settings/settings.h"

namespace fulcrum::compat {

constexpr size_t largest_config_file = 1 << 20;

struct Assignment {
    std::string name;
    std::string value;
    std::string origin;
};

struct ConfigFile {
    std::vector<Assignment> settings;
    std::map<std::string, std::string> exports;  // For the program's environment.
};

// Both throw Failure.
ConfigFile parse_config(std::string_view text, const std::string& path);
// Those that CONFIG_FILE names, or else the user's own.
void offer_config_files(const Product& product, Settings& settings);

}  // namespace fulcrum::compat
