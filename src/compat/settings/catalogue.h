// The settings of rocprof-sys that fulcrum knows.
#pragma once

#include <map>
#include <span>
#include <string>

namespace fulcrum::compat {

struct KnownSetting {
    const char* name;
    const char* usual;
    const char* category;
    const char* meaning;
    // fulcrum always does what the usual value says, and so any other has no equivalent.
    bool is_fixed = false;
};

std::span<const KnownSetting> known_settings();
const KnownSetting* find_known(std::string_view name);

// From any spelling of a setting: either prefix or none, any case, dashes, or an older name.
std::string setting_name(std::string_view key);
// Where a setting is given by both, its present name wins.
bool is_former_name(std::string_view key);

// For a GPU's metric, a domain of ROCm or a parallel runtime, by its long name or its short one.
bool is_always_recorded(std::string_view subject);

// PAPI's presets, and the perf events that count the same.
const std::map<std::string, std::string>& papi_presets();

}  // namespace fulcrum::compat
