#pragma once

#include <string>

namespace fulcrum::cli {

// To standard error.
void say(const std::string& text);

// To standard output. Returns an exit status.
int print(const std::string& text);

}  // namespace fulcrum::cli
