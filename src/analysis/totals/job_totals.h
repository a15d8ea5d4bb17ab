// Adds up by rank, and names the ranks that are missing.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/reader/recording.h"
#include "analysis/request.h"
#include "analysis/stream/sites.h"
#include "analysis/totals/analysis.h"
#include "base/pair_hash.h"

namespace fulcrum::analysis {

class JobTotals final : public Analysis {
public:
    explicit JobTotals(const Request& request)
        : request_(request), sites_(site_list_), recordings_(request.recordings().size()) {}

    Events begin_recording(const Recording& /*recording*/) override { return {Event::mpi}; }
    // Wants the profile's threads.
    void finish(Profile& profile) override;

private:
    struct Context {
        uint32_t place = 0;
        MpiUse* use = nullptr;
        bool is_set_up = false;  // MPI_Init or MPI_Finalize.
    };

    struct ThreadUse {
        RankUse* rank = nullptr;  // Null if the filter leaves it out.
        Nanos first = UINT64_MAX;
        Nanos last = 0;
        Nanos in_mpi = 0;
        Nanos in_set_up = 0;
        Nanos for_others = 0;  // Outside the set-up.
    };

    // Both by id.
    struct OfRecording {
        std::vector<Context> contexts;
        std::vector<ThreadUse> threads;
    };

    void add_rank(size_t index, const Recording& recording) override;
    void add_contexts(OfRecording& recording, const Catalog& catalog);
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
    std::vector<Site> site_list_ = {{}};
    Sites sites_;
    std::vector<OfRecording> recordings_;
    Job job_;
    Mpi mpi_;
    std::map<std::pair<size_t, std::string>, std::pair<uint32_t, std::set<uint32_t>>>
        worlds_;  // Their sizes, and the ranks seen.
    std::map<std::tuple<std::string, size_t, CodePlace>, uint32_t> places_;
    tsl::robin_map<uint64_t, Traffic, PairHash> matrix_;
    tsl::robin_map<uint64_t, Lateness, PairHash> lateness_;
};

}  // namespace fulcrum::analysis
