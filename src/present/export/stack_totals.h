// Adds up time by thread and stack, and hands the sums over in batches, so that memory is bounded.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "analysis/events/event.h"
#include "analysis/trace/call_paths.h"

namespace fulcrum::present {

class StackTotals : public analysis::EventSink {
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
    // The places are outermost first. A stack may come again in a later batch.
    using Take = std::function<void(uint32_t thread, std::span<const uint32_t> places, const Sums&)>;

    StackTotals(const analysis::Symbols& symbols, Take take) : symbols_(symbols), take_(std::move(take)) {}

    void sample(const analysis::Sample& sample) override;
    void forget_stacks() override;
    void enter(const analysis::Call& call, Nanos spent) override;
    void leave(const analysis::Call& call, Nanos spent) override;
    void allocation(const analysis::Allocation& allocation) override;
    void finish();

private:
    static constexpr size_t batch = 200'000;
    static constexpr size_t deepest = 1024;

    void hand_over_calls();

    const analysis::Symbols& symbols_;
    Take take_;
    std::unordered_map<uint64_t, Sums> sampled_;  // By thread and stack.
    std::map<std::pair<uint32_t, std::vector<uint32_t>>, Sums> allocated_;
    // A path begins with its thread, and goes on with places. `self` is in nanoseconds.
    analysis::CallPaths paths_ = analysis::CallPaths(SIZE_MAX);
    size_t most_paths_ = batch;
    std::vector<std::vector<uint32_t>> open_;  // By thread.
};

}  // namespace fulcrum::present
