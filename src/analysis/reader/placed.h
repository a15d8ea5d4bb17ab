// A recording, and how it stands to the others that are read with it.
#pragma once

#include <cmath>
#include <map>
#include <optional>

#include "recording/reader.h"
#include "recording/records.h"

namespace fulcrum::analysis {

// From a recording's times to its job's.
struct TimeMap {
    double offset = 0;
    double drift = 0;

    double exact(double time) const { return time + offset + drift * time; }
    Nanos operator()(Nanos time) const {
        return static_cast<int64_t>(std::max(0.0, exact(static_cast<double>(static_cast<int64_t>(time)))));
    }
    bool changes() const { return offset != 0 || drift != 0; }
};

struct Placed {
    recording::Location location;
    size_t job = 0;  // Recordings that were made side by side share it.
    TimeMap time = {};
    bool is_first_on_machine = true;                     // Of its job.
    std::optional<recording::TraceSettings> trace = {};  // Only if there are several recordings.
    bool samples_heap = false;                           // The same.
    std::map<uint32_t, uint32_t> pids = {};              // New ones for those that another host of the job has too.

    uint32_t pid_for(uint32_t recorded) const { return pids.contains(recorded) ? pids.at(recorded) : recorded; }
};

// Opens bundles, and takes a name with no file for its ranks' files. Throws Failure.
std::vector<recording::Location> locate_recordings(const std::vector<std::string>& paths);
// Also throws Failure for recordings of different modes.
std::vector<Placed> place_recordings(const std::vector<std::string>& paths);

}  // namespace fulcrum::analysis
