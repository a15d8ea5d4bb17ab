// Follows the program's progress points across runs: their names, their totals and their pace.
#pragma once

#include <map>

#include "recording/writer.h"
#include "wire/progress.h"

namespace fulcrum::collect {

class ProgressWatch {
public:
    void begin_run(const wire::ProgressTable& table);
    void update(Nanos now);
    void write_totals(recording::Writer& writer);

    bool any_in_any_run() const { return !points_.empty(); }
    bool any_ends_latency() const { return any_ends_latency_; }

    // Indexes of the points that are being visited, and the time between visits of the slowest of them.
    std::vector<size_t> active(Nanos now) const;
    Nanos slowest_interval(Nanos now) const;
    // When a point was first seen to be visited in this run, or 0.
    Nanos first_visit() const { return first_visit_; }

    // 0 for an index that has not been seen by `update` yet.
    recording::Id id_of(size_t index) const { return index < in_run_.size() ? in_run_[index].record->id : 0; }

    // The pseudo-point for whole runs.
    static constexpr recording::Id whole_run_id = 1;

private:
    struct InRun {
        recording::ProgressPoint* record;
        uint64_t visits = 0;
        Nanos last_change = 0;
        Nanos interval = 0;
    };

    const wire::ProgressTable* table_ = nullptr;
    std::map<std::string, recording::ProgressPoint> points_;
    std::vector<InRun> in_run_;
    Nanos first_visit_ = 0;
    bool any_ends_latency_ = false;
};

}  // namespace fulcrum::collect
