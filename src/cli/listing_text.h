#pragma once

#include "collect/trace/listing.h"
#include "present/formats/text_writer.h"

namespace fulcrum::cli {

// One line for each function, so that it can be searched.
void write_listing(present::TextWriter& out, const collect::Listing& listing);

}  // namespace fulcrum::cli
