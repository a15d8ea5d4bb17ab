#pragma once

#include "present/report/report.h"

namespace fulcrum::present {

// What `fulcrum annotate` shows. Loops are drawn with `unicode` lines or with plain ones.
Report annotation_of(const analysis::Profile& profile, bool unicode);

}  // namespace fulcrum::present
