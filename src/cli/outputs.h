// The files that reading commands write. Each function may throw Failure.
#pragma once

#include <vector>

#include "base/output.h"

namespace fulcrum::cli {

// A slip of the hand must not cost a run.
std::string not_an_input(const std::string& path, const std::vector<std::string>& inputs);
std::string page_named_after(const std::string& recording);
void finish_page(Output& output, bool opens);

}  // namespace fulcrum::cli
