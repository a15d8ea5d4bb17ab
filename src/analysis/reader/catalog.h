// The definitions of one recording, by id.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "recording/reader.h"

namespace fulcrum::analysis {

// An id that was never defined gives an empty record, since the file may have been cut anywhere.
template <class Record>
class ById {
public:
    Record& edit(recording::Id id) { return records_[id]; }
    const Record& operator[](recording::Id id) const {
        static const Record missing = {};
        const auto found = records_.find(id);
        return found != records_.end() ? found->second : missing;
    }
    const std::unordered_map<recording::Id, Record>& all() const { return records_; }

private:
    std::unordered_map<recording::Id, Record> records_;
};

struct Catalog {
    // Throws Failure if not even the recording's first record is there.
    explicit Catalog(recording::Reader& reader);

    void renumber(const std::map<uint32_t, uint32_t>& pids);
    std::string source_at(recording::Id file, uint32_t line) const;

    recording::Start start;
    recording::Checkpoint checkpoint;
    std::optional<recording::End> end;
    std::vector<std::string> warnings;
    bool emptiness_explained = false;
    ById<recording::Module> modules;
    std::map<recording::Id, recording::Detail> module_details;
    ById<recording::File> files;
    std::map<std::pair<recording::Id, uint32_t>, std::string> source;
    std::set<recording::Id> changed_files;
    ById<recording::Function> functions;
    ById<recording::Frame> frames;
    ById<recording::FramePlaces> places;
    ById<recording::Thread> threads;
    ById<recording::ProgressPoint> points;
    ById<recording::Target> targets;
    ById<recording::TargetTime> target_times;
    std::vector<recording::Phase> phases;
    std::vector<recording::SteadyCalls> steady_calls;
    bool had_other_load = false;
    std::optional<recording::TraceSettings> trace;
    ById<recording::Callable> callables;
    std::vector<recording::Throttled> throttled;
    ById<recording::CallSite> sites;
    ById<recording::Name> names;
    std::map<std::pair<recording::Id, uint64_t>, std::string> variables;  // By image and address.
    Nanos trimmed_before = 0;

    std::map<uint32_t, recording::Rank> ranks;  // By pid.
    ById<recording::MpiContext> mpi_contexts;
    ById<recording::DeviceQueue> queues;
    std::map<recording::Id, recording::Event> events;

    std::vector<recording::Command> commands;
    std::optional<recording::ExplainedRun> explained;
    std::unordered_map<uint64_t, recording::Id> object_names;
    std::vector<recording::SiteFrames> site_frames;
    std::set<recording::Id> polling_frames;

    std::optional<recording::Machine> machine;
    ById<recording::Affinity> affinities;
    std::map<std::pair<uint32_t, uint64_t>, std::string> data_names;  // By pid and address.
    std::vector<recording::Listing> listings;
    ById<recording::KernelFunction> kernel_functions;
};

}  // namespace fulcrum::analysis
