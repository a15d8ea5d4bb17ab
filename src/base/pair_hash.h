// For keys that are two numbers side by side, such as two ranks. The identity would leave one of them out of the
// bucket.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fulcrum {

struct PairHash {
    size_t operator()(uint64_t pair) const { return pair * 0x9e3779b97f4a7c15 >> 32; }
};

}  // namespace fulcrum
