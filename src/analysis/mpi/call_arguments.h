// The peers and sizes of MPI calls. A recording holds them apart from the calls, so this reads along with those.
#pragma once

#include "analysis/mpi/block_queue.h"
#include "analysis/reader/recording.h"
#include "analysis/stream/symbols.h"

namespace fulcrum::analysis {

class MpiArguments {
public:
    explicit MpiArguments(const Recording& recording) : recording_(recording) {}

    // Of the call that ended then. Each thread's calls must be asked about in order.
    std::vector<Annotation> of(const Symbols::Thread& thread, Nanos ended);

private:
    struct Effect {
        Nanos ended;
        wire::MpiKind kind;
        uint32_t peer;
        uint64_t amount;
    };
    struct Ahead {
        std::deque<Effect> effects;
        Nanos until = 0;
    };

    void read(const recording::MpiBlock& block);

    const Recording& recording_;
    BlockQueue blocks_;
    std::map<std::pair<uint32_t, uint32_t>, Ahead> by_task_;
};

}  // namespace fulcrum::analysis
