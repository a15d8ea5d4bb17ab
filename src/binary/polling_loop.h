// Recognises a loop that only waits for another thread to change some memory.
#pragma once

#include <optional>
#include <span>

#include "binary/place.h"

namespace fulcrum::binary {

// No such loop is longer.
constexpr uint64_t longest_polling_loop = 64;

// The loop that the instruction at `address` is in. `code` begins at `start`.
std::optional<AddressRange> polling_loop_around(std::span<const uint8_t> code, uint64_t start, uint64_t address);

}  // namespace fulcrum::binary
