// Follows the sampled blocks of the heap from their taking to their release, and finds the page faults in them.
#pragma once

#include <queue>

#include "analysis/stream/decoder.h"

namespace fulcrum::analysis {

class HeapSampleDecoder {
public:
    explicit HeapSampleDecoder(const Decoding& decoding) : decoding_(decoding) {}

    void take(const recording::BlockTaken& block, uint32_t stack);
    void take(const recording::BlockReleased& block);
    void take_fault(const recording::Sample& sample);
    void finish();

private:
    using Places = std::vector<uint32_t>;

    struct Block {
        Allocation event;
        const Places* places = nullptr;  // Its stack, which outlasts those of Symbols.
    };
    struct Change {
        enum Kind : uint8_t { released, taken, fault };

        Nanos time;
        Kind kind;
        std::pair<uint32_t, uint64_t> where;  // Pid and address.
        Nanos weight = 0;
        Block block = {};

        bool operator<(const Change& other) const { return std::tie(time, kind) > std::tie(other.time, other.kind); }
    };

    // Threads' rings are read one after another, so changes wait here until all that came before them are in.
    void queue(const Change& change);
    void apply(const Change& change);
    Allocation describe(const Block& block, Allocation::Kind kind, Nanos time) const;

    const Decoding& decoding_;
    std::priority_queue<Change> pending_;
    std::set<Places> stacks_;
    std::map<std::pair<uint32_t, uint64_t>, Block> live_;
    Nanos latest_ = 0;
};

}  // namespace fulcrum::analysis
