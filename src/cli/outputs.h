// The files that reading commands write, and the browser that shows a page. Writing may throw Failure.
#pragma once

#include <string>
#include <vector>

#include "base/output.h"

namespace fulcrum::cli {

// A slip of the hand must not cost a run.
std::string not_an_input(const std::string& path, const std::vector<std::string>& inputs);
std::string page_named_after(const std::string& recording);
void finish_page(Output& output, bool opens);

// $BROWSER, or on a desktop xdg-open, or "".
std::string browser_command();

bool start_browser(std::string program, const std::string& path);

}  // namespace fulcrum::cli
