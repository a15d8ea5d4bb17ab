#include "analysis/reader/placed.h"

#include "analysis/mpi/clocks.h"
#include "analysis/reader/catalog.h"
#include "base/failure.h"
#include "recording/file_names.h"

namespace fulcrum::analysis {
namespace {

using recording::Location;

std::optional<recording::Start> start_of(const std::string& path) try {
    std::optional<recording::Start> start;
    uint64_t offset = 0;
    recording::Reader({path}).read_chunk(recording::Stream::definitions, offset, [&](recording::AnyRecord& record) {
        if (auto* found = std::get_if<recording::Start>(&record)) start = std::move(*found);
    });
    return start;
} catch (const Failure&) {
    return std::nullopt;
}

// An earlier, larger job may have left some. A rank that wrote nothing is named as missing.
std::vector<std::string> files_of_newest_job(const std::string& path) {
    std::map<std::string, std::vector<std::string>> by_job;
    recording::Start newest;
    for (const std::string& one : recording::paths_of_ranks(path)) {
        const auto start = start_of(one);
        if (start) by_job[start->job].push_back(one);
        if (start && start->realtime > newest.realtime) newest = *start;
    }
    return by_job.empty() ? std::vector{path} : by_job[newest.job];
}

class Placer {
public:
    explicit Placer(std::vector<Placed>& all) : all_(all), matching_(all), clocks_(all) {}

    void add(size_t index) {
        recording::Reader reader(all_[index].location);
        const Catalog catalog(reader);
        Placed& placed = all_[index];
        if (index == 0) mode_ = catalog.start.mode;
        if (catalog.start.mode != mode_) {
            throw Failure("{} is a {} recording and {} a {} one. Take them one mode at a time.", all_[0].location.path,
                          mode_, placed.location.path, catalog.start.mode);
        }
        placed.trace = catalog.trace;
        placed.samples_heap = catalog.start.samples_heap;
        Job& job = job_of(catalog);
        placed.job = job.number;
        // Hosts agree on the calendar only roughly, and their messages then tell more.
        const auto [host, added] = job.hosts.try_emplace(
            catalog.start.clock, Host{catalog.start.monotonic, difference(catalog.start.realtime, job.began), hosts_});
        hosts_ += added ? 1 : 0;
        placed.is_first_on_machine = added;
        placed.time.offset = host->second.offset + difference(catalog.start.monotonic, host->second.monotonic);
        clocks_.set_clock(index, host->second.number);
        has_several_clocks_ = has_several_clocks_ || job.hosts.size() > 1;
        matching_.add(index, catalog);
        // Above any that Linux gives.
        constexpr uint32_t first_spare_pid = 5'000'000;
        for (const auto& [id, thread] : catalog.threads.all()) {
            if (job.pids.try_emplace(thread.pid, host->second.number).first->second != host->second.number &&
                !placed.pids.contains(thread.pid))
                placed.pids[thread.pid] = first_spare_pid + spare_pids_++;
        }
    }

    void finish() {
        start_jobs_at_zero();
        if (!has_several_clocks_) return;
        matching_.run(clocks_, false);
        clocks_.align();
        start_jobs_at_zero();
    }

private:
    struct Host {
        Nanos monotonic;
        double offset;
        uint32_t number;
    };

    struct Job {
        size_t number;
        Nanos began;
        std::set<uint32_t> ranks = {};
        std::map<uint64_t, Host> hosts = {};
        std::map<uint32_t, uint32_t> pids = {};  // To the host that had it first.
    };

    static double difference(Nanos a, Nanos b) { return static_cast<double>(static_cast<int64_t>(a - b)); }

    // A rank that comes twice is of another run.
    Job& job_of(const Catalog& catalog) {
        std::vector<Job>& runs = jobs_[catalog.start.job];
        const bool has_rank = !catalog.start.job.empty() && !catalog.ranks.empty();
        const uint32_t rank = has_rank ? catalog.ranks.begin()->second.rank : 0;
        auto run = has_rank ? std::ranges::find_if(runs, [=](const Job& job) { return !job.ranks.contains(rank); })
                            : runs.end();
        if (run == runs.end()) run = runs.insert(run, {job_count_++, catalog.start.realtime});
        run->ranks.insert(rank);
        return *run;
    }

    void start_jobs_at_zero() {
        std::vector<double> earliest(job_count_, INFINITY);
        for (const Placed& placed : all_) earliest[placed.job] = std::min(earliest[placed.job], placed.time.offset);
        for (Placed& placed : all_) placed.time.offset -= earliest[placed.job];
    }

    std::vector<Placed>& all_;
    std::string mode_;
    Matching matching_;
    Clocks clocks_;
    std::map<std::string, std::vector<Job>> jobs_;
    size_t job_count_ = 0;
    uint32_t hosts_ = 0;
    uint32_t spare_pids_ = 0;
    bool has_several_clocks_ = false;
};

}  // namespace

std::vector<Location> locate_recordings(const std::vector<std::string>& paths) {
    std::vector<Location> all;
    for (const std::string& path : paths) {
        std::error_code ignored;
        for (const std::string& file :
             std::filesystem::exists(path, ignored) ? std::vector{path} : files_of_newest_job(path)) {
            for (Location& part : recording::Reader({file}).parts()) all.push_back(std::move(part));
        }
    }
    return all;
}

std::vector<Placed> place_recordings(const std::vector<std::string>& paths) {
    std::vector<Placed> all;
    for (Location& location : locate_recordings(paths)) all.push_back({std::move(location)});
    if (all.size() == 1) return all;
    Placer placer(all);
    for (size_t i = 0; i < all.size(); ++i) placer.add(i);
    placer.finish();
    return all;
}

}  // namespace fulcrum::analysis
