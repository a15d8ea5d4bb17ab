// Pages and cache lines.
#pragma once

#include <cstddef>

namespace fulcrum {

// Data that lies this far apart is never in one line.
constexpr size_t cache_line = 64;
constexpr size_t least_page_size = 4096;
constexpr size_t largest_page_size = 4096;

// On this machine.
constexpr size_t page_size() { return 4096; }
constexpr size_t cache_line_here() { return cache_line; }

}  // namespace fulcrum
