// What other programs show of the options.
#pragma once

#include "cli/options/declared.h"

namespace fulcrum::cli {

// In roff. `command` is null for the page of fulcrum itself.
std::string manual_page(const CLI::App& app, const CLI::App* command);

// `shell` is bash, zsh or fish.
std::string completion_script(const CLI::App& app, const std::string& shell);

}  // namespace fulcrum::cli
