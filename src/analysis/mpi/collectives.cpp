#include "analysis/mpi/collectives.h"

#include <algorithm>

#include "wire/plugins/events.h"

namespace fulcrum::analysis {

using wire::MpiKind;

void Collectives::join(const recording::MpiChannel& channel, uint32_t number, const Arrival& arrival) {
    const uint64_t key =
        (channel.key + (uint64_t{arrival.call.party->world} << 32 | number) * 0xff51afd7ed558ccd) * 0x9e3779b97f4a7c15;
    auto entry = open_.try_emplace(key, Gathering{channel.kind, channel.peer}).first;
    Gathering& gathering = entry.value();
    const size_t size = channel.key % (1 << wire::MpiEffect::size_bits);
    if (gathering.arrivals.empty() && !spare_.empty()) {
        gathering.arrivals = std::move(spare_.back());
        spare_.pop_back();
    }
    gathering.arrivals.push_back(arrival);
    if (gathering.arrivals.size() < size) return;
    judge(gathering);
    gathering.arrivals.clear();
    spare_.push_back(std::move(gathering.arrivals));
    open_.erase(entry);
}

void Collectives::expire(Nanos now) {
    constexpr Nanos patience = 5 * second;
    if (now < expired_at_ + patience / 4) return;
    expired_at_ = now;
    for (auto entry = open_.begin(); entry != open_.end();) {
        const bool is_old = entry->second.arrivals.back().call.ended + patience < now;
        // A rank that is ahead leaves these at once, however long the others take.
        if (!is_old || (entry->second.kind >= MpiKind::from_root && now != UINT64_MAX)) {
            ++entry;
            continue;
        }
        judge(entry->second);
        entry = open_.erase(entry);
    }
}

void Collectives::judge(const Gathering& gathering) {
    const std::vector<Arrival>& all = gathering.arrivals;
    listener_.collective(gathering.kind, all);
    const auto is_root = [&](const Arrival& one) { return one.call.party->rank == gathering.root; };
    const auto cause = gathering.kind == MpiKind::from_root ? std::ranges::find_if(all, is_root)
                                                            : std::ranges::max_element(all, {}, &Arrival::time);
    if (cause == all.end()) return;
    for (const Arrival& one : all) {
        const Nanos time = saturating_sub(std::min(cause->time, one.call.ended), one.call.began);
        if (time != 0 && (gathering.kind != MpiKind::to_root || is_root(one)))
            listener_.waited(one.call, cause->call, time, WaitKind::collective);
    }
}

}  // namespace fulcrum::analysis
