#pragma once

#include "recording/reader.h"

namespace fulcrum::recording {

// Copies the recordings into one file. Returns the name under which an earlier one was kept, or "". Throws Failure.
std::string write_bundle(const std::vector<Location>& parts, const std::string& path);

}  // namespace fulcrum::recording
