#pragma once

#include "analysis/profile.h"
#include "present/json_rows.h"

namespace fulcrum::present {

Json job_of(const analysis::Job& job);

}  // namespace fulcrum::present
