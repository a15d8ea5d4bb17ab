// Reads the calls of an MpiBlock, whose encoding job_records.h gives.
#pragma once

#include <span>

#include "recording/call_steps.h"

namespace fulcrum::recording {

struct BlockEffect {
    size_t channel;  // Its place among the block's.
    uint64_t amount;
    uint32_t step;  // From the last number of that channel to its own.
};

// Times are the recording's.
struct BlockCall {
    uint64_t context;
    Nanos began;
    Nanos ended;
    std::span<const BlockEffect> effects;
};

template <class Visit>
void for_each_call(const MpiBlock& block, Visit visit) {
    std::vector<BlockEffect> effects;
    Nanos time = block.time;
    for (NumberReader in(block.calls); in.more(); effects.clear()) {
        const uint64_t context = in.next();
        const Nanos began = time + in.next();
        time = began + in.next();
        for (uint64_t left = in.next(); left != 0 && in.more(); --left) {
            const BlockEffect effect = {in.next(), in.next(), static_cast<uint32_t>(in.next())};
            if (effect.channel < block.channels.size()) effects.push_back(effect);
        }
        visit(BlockCall{context, began, time, effects});
    }
}

}  // namespace fulcrum::recording
