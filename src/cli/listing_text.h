#pragma once

#include "collect/trace/listing.h"
#include "present/page.h"

namespace fulcrum::cli {

// One line for each function, so that it can be searched.
void write_listing(present::Page& page, const collect::Listing& listing);

}  // namespace fulcrum::cli
