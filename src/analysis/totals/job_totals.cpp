#include "analysis/totals/job_totals.h"

#include <fmt/format.h>

#include "analysis/stream/symbol_index.h"
#include "base/failure.h"
#include "base/ranking.h"

namespace fulcrum::analysis {

using wire::MpiKind;

void JobTotals::add_contexts(OfRecording& recording, const Catalog& catalog) {
    sites_.begin_recording(catalog);
    for (recording::Id id = 0; id <= catalog.mpi_contexts.all().size(); ++id) {
        const recording::MpiContext& context = catalog.mpi_contexts[id];
        const std::string& call = catalog.callables[context.call].name;
        const size_t site = sites_.indexes_of(context.site).brief;
        const Function function = context.before != 0 ? called_function(catalog, context.before) : Function();
        const CodePlace before = {function.name, function.file, function.line};
        const auto [entry, added] = places_.try_emplace({call, site, before}, mpi_.places.size());
        if (added) mpi_.places.push_back({call, site_list_[site], before});
        recording.contexts.push_back({entry->second, &mpi_.calls[call], starts_mpi(call) || ends_mpi(call)});
    }
}

void JobTotals::add_rank(size_t index, const Recording& recording) {
    constexpr uint32_t most_ranks = 1 << 20;
    const Catalog& catalog = recording.catalog();
    for (const auto& [pid, rank] : catalog.ranks) {
        auto& [size, seen] = worlds_[{recording.placed().job, rank.job}];
        if (rank.ranks > most_ranks)
            throw Failure("the recording is of a job with {} ranks, and the most is {}.", rank.ranks, most_ranks);
        size = std::max(size, rank.ranks);
        seen.insert(rank.rank);
        if (request_.filter.has_rank(rank.rank)) job_.ranks.try_emplace(rank.rank, RankUse{catalog.start.host, pid});
    }
    if (catalog.mpi_contexts.all().empty()) return;
    OfRecording& own = recordings_[index];
    add_contexts(own, catalog);
    own.threads.resize(catalog.threads.all().size() + 1);
    for (const auto& [id, thread] : catalog.threads.all()) {
        if (thread.rank && recording.has_thread(id) && id < own.threads.size())
            own.threads[id].rank = &job_.ranks[*thread.rank];
    }
}

const JobTotals::Context& JobTotals::context_of(const MpiCall& call, uint64_t id) const {
    const std::vector<Context>& contexts = recordings_[call.party->recording].contexts;
    return contexts[id < contexts.size() ? id : 0];
}

void JobTotals::call(const MpiCall& call) {
    ThreadUse& thread = thread_of(call);
    if (!is_wanted(call)) return;
    const Nanos began = std::max(call.began, request_.filter.from);
    context_of(call, call.context).use->calls.add(call.ended - began);
    thread.first = std::min(thread.first, began);
    thread.last = call.ended;
    thread.in_mpi += call.ended - began;
    if (context_of(call, call.context).is_set_up) thread.in_set_up += call.ended - began;
}

void JobTotals::effect(const MpiCall& call, const recording::MpiChannel& channel, uint64_t amount) {
    if (!is_wanted(call) || channel.kind == MpiKind::probe || channel.kind == MpiKind::started ||
        channel.kind >= MpiKind::send_begun)
        return;
    if (channel.kind == MpiKind::polls) {
        MpiUse& use = *context_of(call, channel.key).use;
        use.calls.count += amount;
        use.empty_polls += amount;
        return;
    }
    context_of(call, call.context).use->bytes += amount;
    const uint64_t own = call.party->rank;
    if (channel.kind == MpiKind::send) thread_of(call).rank->sent.add(amount);
    if (channel.kind == MpiKind::receive) thread_of(call).rank->received.add(amount);
    if (channel.kind == MpiKind::send || channel.kind == MpiKind::put) matrix_[own << 32 | channel.peer].add(amount);
    if (channel.kind == MpiKind::get) matrix_[uint64_t{channel.peer} << 32 | own].add(amount);
}

void JobTotals::message(const MpiCall& send, const MpiCall& receive, uint64_t /*bytes*/) {
    mpi_.matched += is_wanted(send) ? 1 : 0;
    mpi_.earliest_arrival = std::max(mpi_.earliest_arrival, saturating_sub(send.began, receive.ended));
}

void JobTotals::waited(const MpiCall& call, const MpiCall& late, Nanos time, WaitKind kind) {
    if (!is_wanted(call)) return;
    RankUse& rank = *thread_of(call).rank;
    rank.lost[static_cast<size_t>(kind)] += time;
    if (!context_of(call, call.context).is_set_up) thread_of(call).for_others += time;
    if (RankUse* culprit = thread_of(late).rank) culprit->made_others_wait += time;
    const uint64_t own = context_of(call, call.context).place;
    const uint64_t other = context_of(late, late.context).place;
    Lateness& row =
        lateness_.try_emplace(own << 32 | other << 2 | static_cast<uint8_t>(kind), Lateness{own, other, kind})
            .first.value();
    row.waits.add(time);
    row.by_late_rank[late.party->rank] += time;
}

void JobTotals::finish_mpi(Profile& profile) {
    std::map<RankUse*, Efficiency::Rank> by_rank;
    for (const OfRecording& recording : recordings_) {
        // Of a rank's threads, the one that called MPI for longest stands for it.
        std::map<RankUse*, const ThreadUse*> longest;
        const auto span = [](const ThreadUse* thread) {
            return thread != nullptr ? saturating_sub(thread->last, thread->first) : 0;
        };
        for (const ThreadUse& thread : recording.threads) {
            if (span(&thread) > span(longest[thread.rank])) longest[thread.rank] = &thread;
        }
        for (const auto& [rank, thread] : longest) {
            if (thread != nullptr) {
                rank->in_mpi += thread->in_mpi;
                rank->working += saturating_sub(span(thread), thread->in_mpi);
                Efficiency::Rank& sum = by_rank[rank];
                sum = {rank->working, sum.in_mpi + thread->in_mpi - thread->in_set_up,
                       sum.for_others.value_or(0) + thread->for_others};
            }
        }
    }
    std::vector<Efficiency::Rank> ranks;
    ranks.reserve(by_rank.size());
    for (const auto& [rank, sum] : by_rank) ranks.push_back(sum);
    job_.efficiency = Efficiency::of(ranks);
    std::erase_if(mpi_.calls, [](const auto& entry) { return entry.second.calls.count == 0; });
    for (const auto& [pair, traffic] : matrix_) mpi_.matrix[{pair >> 32, pair}] = traffic;
    // What the waiting rank did before does not tell two waits apart.
    std::map<std::tuple<std::string, Site, size_t, WaitKind>, Lateness> merged;
    for (const auto& [key, row] : lateness_) {
        const MpiPlace& place = mpi_.places[row.waited_in];
        Lateness& sum = merged
                            .try_emplace({place.call, place.site, row.late_for, row.kind},
                                         Lateness{row.waited_in, row.late_for, row.kind})
                            .first->second;
        sum.waits = {sum.waits.count + row.waits.count, sum.waits.time + row.waits.time};
        for (const auto& [rank, time] : row.by_late_rank) sum.by_late_rank[rank] += time;
    }
    for (auto& [key, row] : merged) mpi_.lateness.push_back(std::move(row));
    put_largest_first(mpi_.lateness, [](const Lateness& row) { return row.waits.time; });
    if (mpi_.earliest_arrival > 20 * microsecond) {
        profile.warnings.push_back(
            fmt::format("A host's clock did not run steadily, so times across hosts, and the waits that are worked out "
                        "from them, may be off by {} us. Arrows are kept from pointing back in time.",
                        mpi_.earliest_arrival / microsecond));
    }
    job_.mpi = std::move(mpi_);
}

void JobTotals::name_missing_ranks(Profile& profile) {
    for (const auto& [key, world] : worlds_) {
        job_.size = std::max(job_.size, world.first);
        for (uint32_t rank = 0; rank < world.first && !request_.is_one_of_job; ++rank) {
            if (!world.second.contains(rank)) job_.missing.insert(rank);
        }
    }
    if (job_.missing.empty()) return;
    const bool is_one = job_.missing.size() == 1;
    profile.warnings.insert(
        profile.warnings.begin(),
        fmt::format(
            "{} {} of {} {} missing, so totals and waits leave {} out. Name every rank's recording; ranks on other "
            "hosts are recorded only if fulcrum stands after the launcher, as in `mpirun fulcrum {} -- PROGRAM`.",
            is_one ? "Rank" : "Ranks", format_ranks(job_.missing), job_.size, is_one ? "is" : "are",
            is_one ? "it" : "them", profile.mode));
}

void JobTotals::finish(Profile& profile) {
    if (worlds_.empty()) return;
    name_missing_ranks(profile);
    if (!mpi_.places.empty()) finish_mpi(profile);
    for (const Thread& thread : job_.mpi ? std::vector<Thread>() : profile.threads) {
        if (!thread.rank || !thread.is_selected) continue;
        job_.ranks[*thread.rank].in_mpi += thread.in_mpi.self + thread.in_mpi.wait;
        job_.ranks[*thread.rank].working += thread.times.self - thread.in_mpi.self;
    }
    profile.job = std::move(job_);
}

}  // namespace fulcrum::analysis
