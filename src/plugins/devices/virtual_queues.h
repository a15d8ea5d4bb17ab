// No experiment can pause a device. So each queue keeps its own virtual time, and whoever waits for it takes that on.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <string>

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
        std::string kernel = {};
        Moment reported = {};  // Stands for its launch, if that is not known.
    };
    struct Room {
        int64_t virtual_time = INT64_MIN;
        int64_t credit = 0;  // What the experiment took off the work that made it.
    };

    // `saving` gives the time that the experiment takes off a piece of work.
    explicit VirtualQueues(int64_t (*saving)(const Work&)) : saving_(saving) {}

    void launched(uint32_t launch, Moment moment) {
        numbers_[launch % remembered] = {launch, ++made_};
        launches_[made_ % remembered] = {moment, {}};
    }

    // A host that only a full queue holds back feels a piece of work a whole queue later. It must then count for the
    // experiment of that time, so it is left until it is needed.
    void finished(Work work) {
        const auto [launch, number] = numbers_[work.launch % remembered];
        const uint64_t known = launch == work.launch ? number : 0;
        reported_ = std::max(reported_, known);
        untimed_.emplace_back(known, std::move(work));
        if (capacity_ == 0 || untimed_.size() > remembered) time_next();
    }

    // Launches whose work has not been reported.
    uint64_t backlog() const { return made_ - reported_; }
    bool have_overlapped() const { return have_overlapped_; }

    // The end of all that has been reported.
    Moment latest_end() {
        while (!untimed_.empty()) time_next();
        return latest_;
    }

    // The same for a thread that really was held until `time`. The work that held it may not have been reported yet.
    Moment end_of_wait_until(int64_t time) {
        const Moment latest = latest_end();
        if (backlog() == 0) return latest;
        return {time, time - delay_at(latest_of(latest, launches_[(reported_ + 1) % remembered].made))};
    }

    // After a launch. Once one has waited, a queue is taken to hold the most that it has ever been seen to.
    Room room_for_launch(bool has_waited) {
        if (capacity_ == 0 && !has_waited) return {};
        capacity_ = std::max(capacity_, backlog());
        if (capacity_ >= remembered) return {};
        const uint64_t needed = made_ - capacity_;
        int64_t credit = 0;
        while (!untimed_.empty() && untimed_.front().first <= needed) credit += time_next();
        return {launches_[needed % remembered].ended.virtual_time, credit};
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

    // Returns what was taken off it.
    int64_t time_next() {
        const auto& [number, work] = untimed_.front();
        Launch forgotten = {work.reported, {}};
        Launch& launch = number != 0 && made_ - number < remembered ? launches_[number % remembered] : forgotten;
        Moment& end = ends_[work.queue];
        const int64_t delay = delay_at(latest_of(end, launch.made));
        const int64_t saved = saving_(work);
        have_overlapped_ |= work.began + work.duration / 2 < last_end_ && work.queue != last_queue_;
        last_end_ = work.began + work.duration;
        last_queue_ = work.queue;
        launch.ended = end = {last_end_, last_end_ - delay - saved};
        latest_ = latest_of(latest_, end);
        constexpr size_t most_queues = 4096;
        if (ends_.size() > most_queues) ends_.erase(ends_.begin());
        untimed_.pop_front();
        return saved;
    }

    int64_t (*saving_)(const Work&);
    // Launches are numbered from 1 as they are made, since a back end's own numbers may have gaps.
    std::array<std::pair<uint32_t, uint64_t>, remembered> numbers_ = {};
    std::array<Launch, remembered> launches_;
    uint64_t made_ = 0;
    uint64_t reported_ = 0;
    uint64_t capacity_ = 0;

    std::deque<std::pair<uint64_t, Work>> untimed_;  // With the number of its launch, or 0.
    std::map<uint32_t, Moment> ends_;
    Moment latest_;
    int64_t last_end_ = INT64_MIN;
    uint32_t last_queue_ = 0;
    bool have_overlapped_ = false;
};

}  // namespace fulcrum::plugins::devices
