#include "analysis/totals/filter_check.h"

#include "analysis/results/job.h"
#include "base/clock.h"
#include "base/failure.h"

namespace fulcrum::analysis {

Events FilterCheck::begin_recording(const Recording& recording) {
    const bool is_coverage = recording.catalog().start.mode == "coverage";
    if (is_coverage && (filter_.has_window() || filter_.narrows_threads()))
        throw Failure(
            "coverage is of all threads together and has no times. Record with --delay, --duration or --module to "
            "narrow it.");
    if (!is_coverage && filter_.narrows_files())
        throw Failure("--file and --exclude-file are only for recordings of coverage.");
    return {};
}

void FilterCheck::end_recording(const Recording& recording) {
    first_ = std::min(first_, recording.first_moment());
    last_ = std::max(last_, recording.last_moment());
    if (!filter_.narrows_threads()) return;
    for (const auto& [id, thread] : recording.catalog().threads.all()) {
        threads_.emplace(thread.tid, thread.name);
        processes_.emplace(thread.pid, thread.process_name);
        if (thread.rank) ranks_.insert(*thread.rank);
        any_thread_passes_ = any_thread_passes_ || recording.has_thread(id);
    }
}

void FilterCheck::check(const char* option, const std::vector<std::string>& wanted, const Known& known) {
    constexpr size_t most_listed = 8;
    for (const std::string& one : wanted) {
        if (std::ranges::any_of(known, [&](const auto& task) { return Filter::means(one, task.first, task.second); }))
            continue;
        std::string list;
        size_t count = 0;
        for (auto task = known.begin(); task != known.end() && count < most_listed; ++task)
            list += fmt::format("{}{} ({})", count++ == 0 ? "" : ", ", task->first, task->second);
        throw Failure("{} {} matches nothing. Give an id or a whole name. The recording has {}{}.", option, one,
                      list.empty() ? "none" : list,
                      known.size() > count ? fmt::format(" and {} more", known.size() - count) : "");
    }
}

void FilterCheck::finish(Profile& profile) {
    profile.filter = filter_;
    check("--thread", filter_.threads, threads_);
    check("--process", filter_.processes, processes_);
    for (const uint32_t rank : filter_.ranks) {
        if (!ranks_.contains(rank))
            throw Failure("--rank {} matches nothing. The recording has {}.", rank,
                          ranks_.empty() ? "no ranks" : format_ranks(ranks_));
    }
    if (filter_.narrows_threads() && !any_thread_passes_)
        throw Failure("no thread passes all of --thread, --process and --rank. Give only one of them.");
    if (filter_.has_window() && (filter_.from >= last_ || filter_.to <= first_))
        throw Failure("--from and --to leave nothing: the recording runs from {:.3f} s to {:.3f} s.",
                      to_seconds(first_), to_seconds(last_));
}

}  // namespace fulcrum::analysis
