// Adds up by rank, and names the ranks that are missing.
#pragma once

#include <tsl/robin_map.h>

#include <future>

#include "analysis/analyse.h"
#include "analysis/job/matching.h"
#include "analysis/job/pair_hash.h"
#include "analysis/source.h"
#include "analysis/trace/sites.h"

namespace fulcrum::analysis {

class JobTotals final : private MpiListener {
public:
    explicit JobTotals(const Request& request)
        : request_(request),
          matching_(request.recordings()),
          sites_(site_list_),
          recordings_(request.recordings().size()) {}

    // Reads the recordings by itself, on another thread.
    void begin() {
        if (!reading_.valid()) reading_ = std::async(std::launch::async | std::launch::deferred, [this] { read(); });
    }
    // Wants the profile's threads.
    void finish(Profile& profile);

private:
    struct Context {
        uint32_t place = 0;
        MpiUse* use = nullptr;
    };

    struct ThreadUse {
        RankUse* rank = nullptr;  // Null if the filter leaves it out.
        Nanos first = UINT64_MAX;
        Nanos last = 0;
        Nanos in_mpi = 0;
    };

    // Both by id.
    struct Recording {
        std::vector<Context> contexts;
        std::vector<ThreadUse> threads;
    };

    void read();
    void add(size_t recording, const Source& source);
    void add_contexts(Recording& recording, const Catalog& catalog);
    const Context& context_of(const MpiCall& call, uint64_t id) const;
    ThreadUse& thread_of(const MpiCall& call) { return recordings_[call.party->recording].threads[call.party->thread]; }
    bool is_wanted(const MpiCall& call) { return thread_of(call).rank != nullptr && request_.filter.has(call.ended); }

    void call(const MpiCall& call) override;
    void effect(const MpiCall& call, const recording::MpiChannel& channel, uint64_t amount) override;
    void message(const MpiCall& send, const MpiCall& receive, uint64_t bytes) override;
    void waited(const MpiCall& call, const MpiCall& late, Nanos time, WaitKind kind) override;

    void finish_mpi(Profile& profile);
    void name_missing_ranks(Profile& profile);

    const Request& request_;
    Matching matching_;
    std::vector<Site> site_list_ = {{}};
    Sites sites_;
    std::vector<Recording> recordings_;
    Job job_;
    Mpi mpi_;
    std::map<std::pair<size_t, std::string>, std::pair<uint32_t, std::set<uint32_t>>>
        worlds_;  // Their sizes, and the ranks seen.
    std::map<std::tuple<std::string, size_t, CodePlace>, uint32_t> places_;
    tsl::robin_map<uint64_t, Traffic, PairHash> matrix_;
    tsl::robin_map<uint64_t, Lateness, PairHash> lateness_;
    std::future<void> reading_;  // Last, so that it ends before the rest goes.
};

}  // namespace fulcrum::analysis
