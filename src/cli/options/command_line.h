// From the command line and the settings to a request for one command.
#pragma once

#include "base/text.h"
#include "cli/request.h"

namespace fulcrum::cli {

// `words` begins with the command's name.
Request parse_arguments(const Words& words);

}  // namespace fulcrum::cli
