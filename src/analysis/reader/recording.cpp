#include "analysis/reader/recording.h"

#include "analysis/reader/block_window.h"

namespace fulcrum::analysis {

Recording::Recording(const Placed& placed, const Filter& filter, std::function<void(double)> advanced)
    : placed_(placed), reader_(placed.location), catalog_(reader_), filter_(filter), advanced_(std::move(advanced)) {
    catalog_.renumber(placed.pids);
    // The totals of the whole run must not be held against the samples that are left.
    if (catalog_.trimmed_before != 0 && !catalog_.trace)
        filter_.from = std::max(filter_.from, placed.time(catalog_.trimmed_before));
    for (const auto& [id, thread] : catalog_.threads.all()) selected_.edit(id) = filter.has(thread);
    std::erase_if(catalog_.phases, [&](const recording::Phase& phase) {
        return std::ranges::any_of(phase.points, [&](const recording::PointMarks& point) {
            return !point.marks.empty() &&
                   !(filter.has(point.marks.front().time) && filter.has(point.marks.back().time));
        });
    });
}

bool Recording::has_thread(recording::Id thread) const { return !filter_.narrows_threads() || selected_[thread]; }

void Recording::note_stretch(Nanos from, Nanos to) {
    first_ = std::min(first_, from);
    last_ = std::max(last_, to);
}

Nanos Recording::duration() const {
    // Events may have reached the file after its last checkpoint.
    const Nanos recorded = std::max(catalog_.checkpoint.recorded, catalog_.end ? 0 : last_ - first_moment());
    return filter_.has_window() ? std::min(recorded, filter_.part_of(last_ - first_moment(), last_)) : recorded;
}

void Recording::move_to_job_time(recording::AnyRecord& record) const {
    const TimeMap map = placed_.time;
    if (!map.changes()) return;
    std::visit(
        [&]<class Record>(Record& known) {
            if constexpr (std::is_same_v<Record, recording::CallBlock>) {
                retime(known, map);
            } else if constexpr (requires { known.time = map(known.time); }) {
                known.time = map(known.time);
            } else if constexpr (requires { known.end = map(known.end); }) {
                known.end = map(known.end);
            }
        },
        record);
}

void Recording::read_metrics(const std::function<void(const recording::Metrics&)>& take) {
    reader_.read(recording::Stream::metrics, [&](recording::AnyRecord& record) {
        move_to_job_time(record);
        if (const auto* metrics = std::get_if<recording::Metrics>(&record)) take(*metrics);
    });
}

void Recording::preview_samples(const Take& take) {
    reader_.read(recording::Stream::events, [&](recording::AnyRecord& record) {
        move_to_job_time(record);
        take(record);
    });
}

// As the events that were dropped had them.
void Recording::restate_sites(const Take& take) const {
    const auto give = [&](recording::AnyRecord record) { take(record); };
    for (const recording::SiteFrames& site : catalog_.site_frames) {
        recording::Id node = 0;
        for (const recording::Id frame : site.frames) {
            if (frame != 0) give(recording::StackNode{{}, node++, frame});
        }
        give(recording::SiteStack{{}, site.site, node});
        give(recording::ForgetStacks{});
    }
}

void Recording::read_samples(const Take& take) {
    if (catalog_.trimmed_before != 0) restate_sites(take);
    // Samples from before the cut use stacks that were dropped.
    bool has_stacks = catalog_.trimmed_before == 0;
    const auto pass = [&](recording::AnyRecord& record) {
        has_stacks = has_stacks || std::holds_alternative<recording::ForgetStacks>(record);
        if (!has_stacks) return;
        move_to_job_time(record);
        if (const auto* counted = std::get_if<recording::EventSample>(&record)) {
            if (!filter_.has(counted->time) || !has_thread(counted->thread)) return;
        } else if (auto* sample = std::get_if<recording::Sample>(&record)) {
            const Nanos spread = std::max(sample->spread, sample->weight);
            note_stretch(saturating_sub(sample->time, spread), sample->time);
            processor_time_ += sample->activity == recording::Activity::running ? sample->weight : 0;
            sample->spread = filter_.part_of(spread, sample->time);
            if (sample->spread != spread)
                sample->weight = static_cast<Nanos>(__uint128_t{sample->weight} * sample->spread / spread);
            sample->time = std::min(sample->time, filter_.to);
            if (sample->weight == 0 || !has_thread(sample->thread)) return;
        }
        take(record);
    };
    reader_.read(recording::Stream::events, pass, advanced_);
}

void Recording::read_trace(const Take& take) {
    const auto pass = [&](recording::AnyRecord& record) {
        move_to_job_time(record);
        if (auto* block = std::get_if<recording::CallBlock>(&record)) {
            if (!has_thread(block->thread)) return;
            if (filter_.has_window() || !catalog_.end) {
                const Nanos end = end_of(*block);
                note_stretch(block->time, end);
                if (end < filter_.from || block->time >= filter_.to) return;
                if (block->time < filter_.from || end >= filter_.to) *block = cut_to(*block, filter_.from, filter_.to);
            }
        } else if (const auto* note = std::get_if<recording::Note>(&record)) {
            if (!has_thread(note->thread) || !filter_.has(note->time)) return;
        } else if (const auto* work = std::get_if<recording::DeviceWork>(&record)) {
            if (!has_thread(work->thread) || !filter_.has(work->time)) return;
        } else if (const auto* team = std::get_if<recording::Team>(&record)) {
            if (!has_thread(team->thread) || !filter_.has(team->end)) return;
        } else if (const auto* event = std::get_if<recording::ThreadEvent>(&record)) {
            note_stretch(event->time, event->time);
        }
        take(record);
    };
    reader_.read(recording::Stream::trace, pass, advanced_);
}

}  // namespace fulcrum::analysis
