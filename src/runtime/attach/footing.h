// Where a thread stood when the guardian sent it to a gathering.
#pragma once

#include <ucontext.h>

#include <span>

#include "wire/attach.h"
#include "wire/trace/events.h"

namespace fulcrum::runtime {

// Bits.
constexpr uint32_t hazard_in_loader = 1;   // The modules may be half made.
constexpr uint32_t hazard_in_runtime = 2;  // It may have addresses in the rings or the trampolines at hand.
constexpr uint32_t hazard_in_masking = 4;  // It will put back a mask of signals that is out of reach.
constexpr uint32_t hazard_in_errand = 8;   // A handler runs at the end of one, whose way back cannot be seen.

class Footing {
public:
    Footing(wire::Errand& errand, const uint64_t* saved_registers);

    uint32_t hazards() const { return hazards_; }
    std::span<const wire::CallsOpen::Call> calls() const { return {calls_.data(), depth_}; }
    // Of the signal handlers that it is in.
    std::span<ucontext_t* const> interruptions() const { return {interruptions_.data(), interruption_count_}; }

    // Gives each address at which the thread will go on, but for those of calls, to `place_of`, which returns the new
    // one.
    void move(uint64_t (*place_of)(uint64_t));

private:
    static constexpr size_t most_frames = 256;

    wire::Errand& errand_;
    uint32_t hazards_ = 0;
    size_t depth_ = 0;
    size_t interruption_count_ = 0;
    std::array<wire::CallsOpen::Call, most_frames> calls_;
    std::array<ucontext_t*, most_frames / 2> interruptions_;
};

}  // namespace fulcrum::runtime
