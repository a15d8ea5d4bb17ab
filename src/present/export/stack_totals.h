// Adds up time and memory by thread and stack, and hands the sums over in batches, so that memory is bounded.
#pragma once

#include <functional>
#include <unordered_map>

#include "analysis/stream/sink.h"

namespace fulcrum::present {

class StackTotals : public analysis::Sink {
public:
    struct Sums {
        uint64_t samples = 0;
        Nanos running = 0;
        Nanos waiting = 0;
        uint64_t calls = 0;
        Nanos traced = 0;
        uint64_t blocks = 0;
        uint64_t bytes = 0;
        uint64_t live_blocks = 0;
        uint64_t live_bytes = 0;
    };

    analysis::Events begin_recording(const analysis::Recording& recording) override;
    void sample(const analysis::Sample& sample) override;
    void leave(const analysis::Call& call) override;
    void allocation(const analysis::Allocation& allocation) override;
    void forget_stacks() override;

protected:
    // The places are outermost first. A stack may come again in a later batch.
    virtual void take(uint32_t thread, std::span<const uint32_t> places, const Sums& sums) = 0;

    analysis::Symbols symbols_;

private:
    Sums& sums_of(uint32_t thread, uint32_t stack);

    std::unordered_map<uint64_t, Sums> sums_;  // By thread and stack.
    // Most calls are made from a stack that their thread has used lately.
    std::array<std::pair<uint64_t, Sums*>, 1024> recent_ = {};
};

}  // namespace fulcrum::present
