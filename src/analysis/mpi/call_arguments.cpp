#include "analysis/mpi/call_arguments.h"

#include <fmt/format.h>

#include <set>

#include "recording/mpi_calls.h"

namespace fulcrum::analysis {

using wire::MpiKind;

void MpiArguments::read(const recording::MpiBlock& block) {
    if (!recording_.has_thread(block.thread)) return;
    const recording::Thread& thread = recording_.catalog().threads[block.thread];
    Ahead& ahead = by_task_[{thread.pid, thread.tid}];
    recording::for_each_call(block, [&](const recording::BlockCall& call) {
        ahead.until = recording_.placed().time(call.ended);
        if (!recording_.filter().has(ahead.until)) return;
        for (const recording::BlockEffect& effect : call.effects) {
            const recording::MpiChannel& channel = block.channels[effect.channel];
            ahead.effects.push_back({ahead.until, channel.kind, channel.peer, effect.amount});
        }
    });
}

std::vector<Annotation> MpiArguments::of(const Symbols::Thread& thread, Nanos ended) {
    // A call that never returned is in no block, and must not have all the rest read for it.
    constexpr Nanos latest_block = 10 * second;
    Ahead& ahead = by_task_[{thread.pid, thread.tid}];
    for (; ahead.until < ended; blocks_.pop()) {
        const recording::MpiBlock* block = blocks_.front(recording_.placed().location);
        if (block == nullptr || recording_.placed().time(block->time) > ended + latest_block) break;
        read(*block);
    }

    std::map<std::string, std::set<uint32_t>> peers;
    std::optional<uint64_t> bytes;
    for (; !ahead.effects.empty() && ahead.effects.front().ended <= ended; ahead.effects.pop_front()) {
        const auto [time, kind, peer, amount] = ahead.effects.front();
        if (time != ended || (kind > MpiKind::file_write && !wire::is_collective(kind))) continue;
        if (kind != MpiKind::probe) bytes = bytes.value_or(0) + amount;
        if (kind == MpiKind::send || kind == MpiKind::put) peers["dest"].insert(peer);
        if (kind == MpiKind::receive || kind == MpiKind::probe || kind == MpiKind::get) peers["source"].insert(peer);
        if (kind == MpiKind::from_root || kind == MpiKind::to_root) peers["root"].insert(peer);
    }
    std::vector<Annotation> found;
    if (bytes) found.push_back({"bytes", static_cast<int64_t>(*bytes)});
    for (const auto& [name, ranks] : peers) {
        found.push_back({name, int64_t{*ranks.begin()}});
        if (ranks.size() > 1) found.back().value = fmt::to_string(fmt::join(ranks, ","));
    }
    return found;
}

}  // namespace fulcrum::analysis
