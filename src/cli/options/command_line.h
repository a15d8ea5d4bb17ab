// From the command line and the settings to a request for one command.
#pragma once

#include "base/text.h"
#include "cli/request.h"

namespace fulcrum::cli {

// `words` begins with the command's name.
Request parse_arguments(const Words& words);

// What the settings alone ask of a command. Each throws Failure.
collect::Options settings_for_recording(const std::string& mode);
ReportOptions settings_for_report();
ViewOptions settings_for_view();

}  // namespace fulcrum::cli
