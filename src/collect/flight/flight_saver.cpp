#include "collect/flight/flight_saver.h"

#include "base/failure.h"
#include "collect/flight/save_requests.h"

namespace fulcrum::collect {

FlightSaver::FlightSaver(Run& run, std::vector<Source*> others)
    : run_(run), others_(std::move(others)), listener_(listen_for_saves(run.recorder.writer().path())) {
    if (!listener_) run.recorder.warn("saves", "`fulcrum save` could not reach this run, since its socket was taken.");
}

void FlightSaver::step(Nanos now, bool has_drained) {
    if (!has_drained) return;
    if (Descriptor asker = next_asker(listener_)) askers_.push_back(std::move(asker));
    take_incidents(now);
    if (wanted_since_ || (askers_.empty() && reasons_.empty())) return;
    wanted_since_ = now;
    run_.recorder.writer().hold_for_copy();
    if (run_.options.seeks_causes()) run_.recorder.list_code(false);
}

// A program that is in trouble for hours must not fill the disk.
void FlightSaver::take_incidents(Nanos now) {
    constexpr Nanos between_copies = 10 * second;
    constexpr size_t most_reasons = 5;
    for (const Incident& incident : std::exchange(run_.incidents, {})) {
        Allowance& allowance = allowances_[incident.kind];
        if (reasons_.empty() && (now < allowance.quiet_until || allowance.copies_left == 0)) {
            ++passed_over_;
            continue;
        }
        if (reasons_.empty()) allowance = {now + between_copies, allowance.copies_left - 1};
        if (reasons_.size() < most_reasons) reasons_.push_back(incident.clause);
    }
}

// The threads' last events and the names of new frames take a moment to come.
void FlightSaver::flush(Nanos now) {
    if (!wanted_since_ || now < *wanted_since_ + 50 * millisecond) return;
    if (run_.recorder.symbolizer().wait(0) == 0 || now > *wanted_since_ + second) save(now);
}

void FlightSaver::finish(const RunEnd& end) {
    if (passed_over_ != 0) {
        run_.recorder.warn(
            "saves", fmt::format("{} more slow requests or crashes had no copy saved, since one of their kind had "
                                 "been saved in the last 10 s, or 20 in all.",
                                 passed_over_));
    }
    if (!wanted_since_) return;
    // They have written all that they had.
    others_.clear();
    run_.recorder.symbolizer().wait(second);
    save(end.time);
}

void FlightSaver::save(Nanos now) {
    Recorder& recorder = run_.recorder;
    std::vector<recording::Warning> notes;
    notes.reserve(reasons_.size());
    for (const std::string& reason : reasons_) notes.push_back({{}, fmt::format("This was saved because {}.", reason)});
    recorder.flush(now);
    try {
        const std::string name = file_name(
            recorder.writer().save_copy(notes, [&] { std::ranges::for_each(others_, &Source::write_unfinished); }));
        for (const Descriptor& asker : askers_) answer_asker(asker, true, name);
        if (!reasons_.empty())
            recorder.warn("saved copies", fmt::format("{} was saved because {}.", name, reasons_.front()));
    } catch (const Failure& failure) {
        for (const Descriptor& asker : askers_) answer_asker(asker, false, failure.what());
        recorder.warn("saves", fmt::format("A copy was not saved: {}", failure.what()));
    }
    askers_.clear();
    reasons_.clear();
    wanted_since_.reset();
}

}  // namespace fulcrum::collect
