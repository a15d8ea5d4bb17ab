// The presets of rocprof-sys: those that have names, and the JSON files that hold others. All may throw Failure.
#pragma once

#include "compat/settings/settings.h"

namespace fulcrum::compat {

Words preset_names();
// One line for each preset, or for just that one.
std::string describe_presets(const std::string& only = "");

// A name that has a slash or ends in .json is a file's.
void offer_preset(const std::string& name, Settings& settings);
void offer_preset_file(std::string_view text, const std::string& path, Settings& settings);

// The settings that have been given, as a file for --preset.
std::string preset_file_of(Settings& settings);

}  // namespace fulcrum::compat
