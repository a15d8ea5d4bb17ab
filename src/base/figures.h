// Times, sizes and places as readers get them.
#pragma once

#include <optional>
#include <string>

#include "wire/basics.h"

namespace fulcrum {

std::string format_time(Nanos time);
// For traced times, which may be a few nanoseconds.
std::string format_duration(Nanos time);
std::string format_count(uint64_t count);
std::string format_bytes(uint64_t bytes);
// As a percentage. None if either is 0.
std::optional<double> share_of(Nanos part, Nanos whole);
std::string format_share(Nanos part, Nanos whole);
std::string format_place(const std::string& file, uint32_t line);

}  // namespace fulcrum
