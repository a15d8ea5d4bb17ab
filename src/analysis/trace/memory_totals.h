// Follows each block of memory from its allocation to its release.
#pragma once

#include "analysis/trace/sites.h"

namespace fulcrum::analysis {

class MemoryTotals {
public:
    void add(const recording::Operation& operation, const Actor& actor, Memory& memory);

    // What the image still has was never freed, unless an exec took it away.
    void end_image(recording::Id image, bool replaced, Memory& memory);
    void end_recording(Memory& memory);

private:
    struct Block {
        uint64_t size;
        size_t site;
        size_t longer_site;
    };

    struct Heap {
        std::unordered_map<uint64_t, Block> blocks;
        std::unordered_map<size_t, uint64_t> bytes_by_site;
        uint64_t bytes = 0;
    };

    std::map<recording::Id, Heap> heaps_;
};

}  // namespace fulcrum::analysis
