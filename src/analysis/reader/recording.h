// One recording, as far as a filter lets it through.
#pragma once

#include "analysis/filter.h"
#include "analysis/reader/catalog.h"
#include "analysis/reader/placed.h"

namespace fulcrum::analysis {

class Recording {
public:
    using Take = std::function<void(recording::AnyRecord&)>;

    // `advanced` gets the share of the file that each pass has read.
    Recording(const Placed& placed, const Filter& filter, std::function<void(double)> advanced);

    const Placed& placed() const { return placed_; }
    const recording::Reader& reader() const { return reader_; }
    const Catalog& catalog() const { return catalog_; }
    const Filter& filter() const { return filter_; }
    bool has_thread(recording::Id thread) const;

    // Samples are cut to the window.
    void read_samples(const Take& take);
    // A pass ahead of that one, with nothing left out.
    void preview_samples(const Take& take);
    // Calls and notes are cut too. Operations all come, since a wait is explained by what other threads did before it.
    void read_trace(const Take& take);

    // All of them, since a total means something only beside an earlier one.
    void read_metrics(const std::function<void(const recording::Metrics&)>& take);

    // Of what has been read, before the filter. The two moments are known only if it has a window, or was cut short.
    Nanos processor_time() const { return processor_time_; }
    Nanos first_moment() const { return std::min(first_, last_); }
    Nanos last_moment() const { return last_; }

    Nanos duration() const;

private:
    void restate_sites(const Take& take) const;
    void note_stretch(Nanos from, Nanos to);
    void move_to_job_time(recording::AnyRecord& record) const;

    const Placed& placed_;
    recording::Reader reader_;
    Catalog catalog_;
    Filter filter_;
    std::function<void(double)> advanced_;
    ById<bool> selected_;
    Nanos processor_time_ = 0;
    Nanos first_ = UINT64_MAX;
    Nanos last_ = 0;
};

}  // namespace fulcrum::analysis
