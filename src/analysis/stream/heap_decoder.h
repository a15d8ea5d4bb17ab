// Follows each block of memory from its allocation to its release.
#pragma once

#include "analysis/stream/decoder.h"

namespace fulcrum::analysis {

class HeapDecoder {
public:
    explicit HeapDecoder(const Decoding& decoding) : decoding_(decoding) {}

    void take(const recording::Operation& operation);
    // What the image still has was never freed, unless an exec took it away.
    void end_image(recording::Id image, bool by_exec, Nanos now);
    void finish(Nanos now);
    void renew_stacks() { origins_.clear(); }

private:
    struct Block {
        uint64_t bytes;
        uint32_t thread;
        recording::Id site;
    };
    struct Heap {
        std::unordered_map<uint64_t, Block> blocks;
        std::unordered_map<uint32_t, uint64_t> bytes_by_site;
        uint64_t bytes = 0;
    };
    struct Origin {
        uint32_t stack = 0;
        Sites::Indexes site = {};
    };

    Allocation describe(Allocation::Kind kind, uint64_t address, const Block& block, Nanos time);

    const Decoding& decoding_;
    std::map<recording::Id, Heap> heaps_;  // By image.
    std::unordered_map<recording::Id, Origin> origins_;
};

}  // namespace fulcrum::analysis
