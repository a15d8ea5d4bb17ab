// Pages and cache lines. Both differ from one machine to the next.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>

namespace fulcrum {

// Data that lies this far apart is never in one line, even on an A64FX.
constexpr size_t cache_line = 256;
constexpr size_t least_page_size = 4096;
constexpr size_t largest_page_size = 65536;

// On this machine. It asks libc only once, since a probe may come here while libc is traced.
inline size_t page_size() {
    static constinit std::atomic<size_t> known = 0;
    if (known.load(std::memory_order_relaxed) == 0) known.store(getpagesize(), std::memory_order_relaxed);
    return known.load(std::memory_order_relaxed);
}

// The larger of the smallest line and the most that one write-back covers, which are logarithms of words.
inline size_t cache_line_here() {
    size_t type = 0;
    asm("mrs %0, ctr_el0" : "=r"(type));
    return size_t{4} << std::max(type >> 16 & 15, type >> 24 & 15);
}

}  // namespace fulcrum
