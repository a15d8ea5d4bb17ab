// A run may have ten million steps, which pass through several lists. These keep the peak near the size of one.
#pragma once

#include <malloc.h>
#include <sys/mman.h>

#include <span>

#include "wire/basics.h"

namespace fulcrum::analysis::explain {

// The allocator would keep the blocks that deques and growing lists have freed.
inline void trim() { malloc_trim(0); }

// Gives back the memory of items that will not be read again.
template <class Item>
void discard(std::span<Item> items) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(items.data()) % page_size();
    madvise(reinterpret_cast<char*>(items.data()) + skipped,
            saturating_sub(items.size_bytes(), skipped) / page_size() * page_size(), MADV_DONTNEED);
}

}  // namespace fulcrum::analysis::explain
