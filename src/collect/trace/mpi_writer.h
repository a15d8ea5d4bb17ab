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

// How many messages a process has sent or received on each channel, whether or not they were recorded. It also has
// the number of each send that is under way, by its request.
using MessageCounts = tsl::robin_map<recording::MpiChannel, uint32_t, MpiChannelHash>;

class MpiWriter {
public:
    MpiWriter(recording::Writer& writer, recording::Id thread, MessageCounts& counts)
        : writer_(writer), counts_(counts), block_{{}, thread} {}

    // `is_wanted`: the thread is recording.
    void begin(recording::Id context, Nanos time, bool is_wanted);
    void add(const wire::MpiEffect& effect);
    void end(Nanos time);
    void flush();

private:
    struct InBlock {
        uint32_t index;
        uint32_t last_number;
    };

    recording::Writer& writer_;
    MessageCounts& counts_;
    recording::Id context_ = 0;
    Nanos began_ = 0;
    uint32_t effect_count_ = 0;
    recording::StepBuffer effects_;
    recording::MpiBlock block_;
    recording::StepBuffer calls_;
    tsl::robin_map<recording::MpiChannel, InBlock, MpiChannelHash> channels_;
};

}  // namespace fulcrum::collect
