// Writes one thread's MPI calls as blocks.
#pragma once

#include <tsl/robin_map.h>

#include "recording/call_steps.h"
#include "recording/writer.h"
#include "wire/plugins/events.h"

namespace fulcrum::collect {

struct MpiChannelHash {
    size_t operator()(const recording::MpiChannel& channel) const {
        return ((channel.key + (uint64_t{channel.peer} << 20)) * 16 + static_cast<uint64_t>(channel.kind)) *
                   0x9e3779b97f4a7c15 >>
               24;
    }
};

// How many messages a process has sent or received on each channel, whether or not they were recorded.
using MessageCounts = tsl::robin_map<recording::MpiChannel, uint32_t, MpiChannelHash>;

class MpiLane {
public:
    MpiLane(recording::Writer& writer, recording::Id thread, MessageCounts& counts)
        : writer_(writer), counts_(counts), block_{{}, thread} {}

    void begin(recording::Id context, Nanos time);
    void add(const wire::MpiEffect& effect);
    void end(Nanos time, bool is_wanted);
    void flush();

private:
    struct Effect {
        recording::MpiChannel channel;
        uint64_t amount;
        uint32_t number;
    };

    struct InBlock {
        uint32_t index;
        uint32_t last_number;
    };

    recording::Writer& writer_;
    MessageCounts& counts_;
    recording::Id context_ = 0;
    Nanos began_ = 0;
    std::vector<Effect> effects_;
    recording::MpiBlock block_;
    recording::StepBuffer calls_;
    tsl::robin_map<recording::MpiChannel, InBlock, MpiChannelHash> channels_;
};

}  // namespace fulcrum::collect
