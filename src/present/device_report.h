// Kernels, copies, and the gaps between them.
#pragma once

#include "analysis/profile.h"
#include "present/json_rows.h"
#include "present/page.h"

namespace fulcrum::present {

// Whether the device or the host sets the pace, and the code to look at.
std::pair<std::string, analysis::CodePlace> judge_device(const analysis::Trace& trace, const std::string& name,
                                                         const analysis::Device& device);

void write_devices(Page& page, const analysis::Trace& trace, size_t top);
Json devices_of(const analysis::Trace& trace);

}  // namespace fulcrum::present
