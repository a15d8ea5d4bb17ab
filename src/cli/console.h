// What the commands print.
#pragma once

#include <string>

#include "collect/trace/listing.h"
#include "present/formats/text_writer.h"

namespace fulcrum::cli {

// To standard error.
void say(const std::string& text);

// To standard output. Returns an exit status.
int print(const std::string& text);

// One line for each function, so that it can be searched.
void write_listing(present::TextWriter& out, const collect::Listing& listing);

}  // namespace fulcrum::cli
