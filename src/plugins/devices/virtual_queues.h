// No experiment can pause a device. So each queue keeps its own virtual time, and whoever waits for it takes that on.
#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "wire/causal/job_link.h"

namespace fulcrum::plugins::devices {

class VirtualQueues {
public:
    using Moment = wire::Moment;

    struct Work {
        uint32_t launch = 0;
        uint32_t queue = 0;
        int64_t began = 0;
        int64_t duration = 0;
    };

    void launched(uint32_t launch, Moment moment) {
        numbers_[launch % remembered] = {launch, ++made_};
        launches_[made_ % remembered] = {moment, {}};
    }

    // `percent` is taken off its time. Returns whether it ran beside another queue's work.
    bool finished(const Work& work, unsigned percent, Moment now) {
        const auto [launch, number] = numbers_[work.launch % remembered];
        const bool is_known = launch == work.launch && number != 0 && made_ - number < remembered;
        Moment& end = ends_[work.queue];
        const int64_t delay = delay_at(latest_of(end, is_known ? launches_[number % remembered].made : now));
        const bool overlaps = work.began + work.duration / 2 < last_end_ && work.queue != last_queue_;
        last_end_ = work.began + work.duration;
        last_queue_ = work.queue;
        end = {last_end_, last_end_ - delay - work.duration * percent / 100};
        latest_ = latest_of(latest_, end);
        if (is_known) {
            launches_[number % remembered].ended = end;
            reported_ = std::max(reported_, number);
        }
        constexpr size_t most_queues = 4096;
        if (ends_.size() > most_queues) ends_.erase(ends_.begin());
        return overlaps;
    }

    // Launches whose work has not been reported.
    uint64_t backlog() const { return made_ - reported_; }
    // CUDA's queues are full at about a thousand launches.
    bool may_be_full() const { return backlog() >= 512; }

    // The end of all that has been reported.
    Moment latest_end() const { return latest_; }

    // The same for a thread that really was held until `time`. The work that held it may not have been reported yet.
    Moment end_of_wait_until(int64_t time) const {
        if (backlog() == 0) return latest_;
        return {time, time - delay_at(latest_of(latest_, launches_[(reported_ + 1) % remembered].made))};
    }

    // After a launch: the end of the work that made room for it, once the queue has been seen to be full.
    Moment room_for_launch(bool has_waited) {
        if (has_waited && may_be_full()) capacity_ = backlog();
        if (capacity_ == 0) return {};
        capacity_ = std::max(capacity_, backlog());
        return capacity_ < remembered ? launches_[(made_ - capacity_) % remembered].ended : Moment();
    }

private:
    static constexpr uint64_t remembered = 1 << 14;

    struct Launch {
        Moment made;
        Moment ended;
    };

    static Moment latest_of(Moment a, Moment b) {
        return {std::max(a.real, b.real), std::max(a.virtual_time, b.virtual_time)};
    }
    static int64_t delay_at(Moment moment) { return moment.real - moment.virtual_time; }

    // Launches are numbered from 1 as they are made, since a back end's own numbers may have gaps.
    std::array<std::pair<uint32_t, uint64_t>, remembered> numbers_ = {};
    std::array<Launch, remembered> launches_;
    uint64_t made_ = 0;
    uint64_t reported_ = 0;
    uint64_t capacity_ = 0;

    std::map<uint32_t, Moment> ends_;
    Moment latest_;
    int64_t last_end_ = INT64_MIN;
    uint32_t last_queue_ = 0;
};

}  // namespace fulcrum::plugins::devices
