// ENABLE_CATEGORIES and DISABLE_CATEGORIES.
#pragma once

#include "compat/settings/settings.h"
#include "present/export/selection.h"

namespace fulcrum::compat {

// Throws Failure if both are given.
present::Selection chosen_categories(Settings& settings);

}  // namespace fulcrum::compat
