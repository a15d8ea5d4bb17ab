// Turns threads' time into the run's: by how much it would be shorter without some of that time.
//
// The run is cut into slices. In each, what a thread's time is worth depends on how many others were working.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/causes/stack_traits.h"
#include "base/pair_hash.h"

namespace fulcrum::analysis {

// Time by slice.
using Series = tsl::robin_map<uint64_t, double, PairHash>;

inline double value_at(const Series& series, uint64_t slice) {
    const auto found = series.find(slice);
    return found != series.end() ? found->second : 0;
}

// The entry of a map with the largest value, or an empty one.
template <class Map>
std::pair<typename Map::key_type, typename Map::mapped_type> largest_in(const Map& map) {
    const auto found = std::ranges::max_element(map, {}, [](const auto& entry) { return entry.second; });
    if (found == map.end()) return {};
    return *found;
}

// The samples that one cause accounts for.
struct Cost {
    Nanos running = 0;
    Nanos blocked = 0;
    uint64_t samples = 0;
    Series running_by_slice;
    Series blocked_by_slice;
    std::map<uint32_t, Nanos> running_by_thread;
    std::map<uint32_t, Nanos> by_place;

    void add(const Cost& other);
    uint32_t main_place() const { return largest_in(by_place).first; }
};

class Stakes {
public:
    struct Slice {
        double length;
        double running;
        double useful;  // Less spinning.
        double ready;
        double processors;  // That its busy threads were allowed.
        double possible;    // That they could have been.

        // More threads wanted a processor than there were.
        bool is_crowded() const { return running + ready > (processors + 0.3) * length; }
    };

    void begin_recording(const Recording& recording);
    void take(const Sample& sample, const Symbols::Thread& thread, bool spins);
    void end_recording(const Recording& recording);

    void charge(Cost& cost, const Sample& sample, uint32_t place) const;
    void add(Series& series, const Sample& sample) const;

    // The sum over the slices of `saved(number, slice)`.
    template <class Saved>
    Nanos sum(Saved saved) const {
        double total = 0;
        for (const auto& [number, times] : slices_) {
            const Job& job = jobs_.at(number >> slice_bits);
            const auto length = static_cast<double>(
                std::clamp<Nanos>(saturating_sub(job.last, number % (uint64_t{1} << slice_bits) * job.slice_length), 1,
                                  job.slice_length));
            total += std::max(saved(number, Slice{length, times.running, times.running - times.spinning, times.ready,
                                                  job.processors, job.possible}),
                              0.0);
        }
        return static_cast<Nanos>(total);
    }

    // Without its running time.
    Nanos of_running(const Cost& cost) const;
    // Without its waits too, in each of which another thread had what was waited for.
    Nanos of_turns(const Cost& cost) const;
    // Without its waits too, which were for the outside world.
    Nanos of_stalls(const Cost& cost) const;

    // For how long any thread ran.
    Nanos busy() const;
    Nanos span() const;
    // What the processors that stood idle could have taken off the run.
    Nanos spare() const;
    // By how much the run could be shorter with the same work: it must fit the processors, and its busiest thread.
    Nanos slack() const;
    Nanos running() const { return running_; }
    Nanos useful_time_of(uint32_t thread) const { return useful_.contains(thread) ? useful_.at(thread) : 0; }
    double processors() const { return jobs_.empty() ? 1 : jobs_.begin()->second.processors; }
    double possible_processors() const { return jobs_.empty() ? 1 : jobs_.begin()->second.possible; }
    // For much of the run.
    bool was_crowded() const;

private:
    static constexpr unsigned slice_bits = 32;

    struct Job {
        Nanos slice_length = 0;
        Nanos last = 0;
        std::map<std::string, std::map<uint32_t, Nanos>> allowed = {};  // By host and processor: its threads' time.
        std::map<std::string, size_t> possible_by_host = {};
        double processors = 1;
        double possible = 1;
    };
    struct Totals {
        double running = 0;
        double spinning = 0;
        double ready = 0;
    };

    template <class Add>
    void spread(const Sample& sample, Add add) const;

    uint64_t job_ = 0;
    std::map<uint64_t, Job> jobs_;
    tsl::robin_map<uint64_t, Totals, PairHash> slices_;
    tsl::robin_map<uint32_t, Nanos> useful_;  // By thread.
    tsl::robin_map<uint32_t, Nanos> by_tid_;  // In this recording.
    Nanos running_ = 0;
};

}  // namespace fulcrum::analysis
