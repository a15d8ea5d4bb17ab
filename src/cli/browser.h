#pragma once

#include <string>

namespace fulcrum::cli {

// $BROWSER, or on a desktop xdg-open, or "".
std::string browser_command();

bool start_browser(std::string program, const std::string& path);

}  // namespace fulcrum::cli
