#pragma once

#include <string>

namespace fulcrum::cli {

// With $BROWSER, or on a desktop with xdg-open. False if there is neither.
bool open_in_browser(const std::string& path);

}  // namespace fulcrum::cli
