// Tells a thread that waits for a device by asking again and again from one that asks in passing.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "wire/basics.h"

namespace fulcrum::plugins::devices {

class Polls {
public:
    // The thread has made another call.
    void forget() { count_ = 0; }

    // A loop that waits for several things asks again for those that have finished, which ends nothing.
    bool is_awaited(const void* subject) const {
        const std::span subjects(subjects_.data(), std::min(count_, subjects_.size()));
        return std::ranges::count(subjects, subject) != 0;
    }

    // `ran` is the thread's processor time. Once the subject has finished, returns for how long the thread waited.
    int64_t take(const void* subject, bool has_finished, int64_t time, Nanos ran) {
        const int64_t gap = time - std::exchange(last_, time);
        const Nanos worked = ran - std::exchange(last_ran_, ran);
        if (count_ == 0) {
            waited_ = 0;
        } else if ((!has_finished || waited_ != 0) && is_part_of_wait(gap, worked)) {
            waited_ += gap;
        }
        subjects_[count_ % subjects_.size()] = subject;
        count_ = has_finished ? 0 : count_ + 1;
        return has_finished ? waited_ : 0;
    }

private:
    bool is_part_of_wait(int64_t gap, Nanos worked) const {
        // More than a sleep takes, or a round of a loop in Python. A wait that has gone on for long outlasts a tick
        // too.
        const Nanos least_work = std::clamp<Nanos>(waited_ / 8, 30 * microsecond, 200 * microsecond);
        // A thread that sleeps for longer is a watchdog.
        constexpr int64_t longest_gap = 20 * millisecond;
        return gap > 0 && gap < longest_gap && worked < least_work;
    }

    size_t count_ = 0;  // Of those that found their work unfinished.
    std::array<const void*, 8> subjects_ = {};
    int64_t last_ = 0;
    Nanos last_ran_ = 0;
    int64_t waited_ = 0;
};

}  // namespace fulcrum::plugins::devices
