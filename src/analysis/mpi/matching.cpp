#include "analysis/mpi/matching.h"

#include <queue>

#include "analysis/mpi/block_queue.h"
#include "analysis/mpi/collectives.h"
#include "analysis/mpi/messages.h"
#include "recording/mpi_calls.h"

namespace fulcrum::analysis {
namespace {

using wire::MpiKind;

class BlockReader {
public:
    BlockReader(MpiListener& listener, const std::map<std::pair<uint32_t, uint32_t>, Party>& ranks)
        : listener_(listener), ranks_(ranks), messages_(listener), collectives_(listener) {}

    void read(const recording::MpiBlock& block, const Party& party, TimeMap map) {
        channels_.clear();
        for (const recording::MpiChannel& channel : block.channels) {
            // Halves of messages with a missing rank would pile up.
            const auto peer =
                wire::is_of_message(channel.kind) ? ranks_.find({party.world, channel.peer}) : ranks_.end();
            const bool is_wanted = peer != ranks_.end() && listener_.wants_messages(party, peer->second);
            channels_.push_back({channel, is_wanted ? &messages_.line_of(party, channel) : nullptr});
        }
        recording::for_each_call(block, [&](const recording::BlockCall& recorded) {
            const Nanos began = map(recorded.began);
            const MpiCall call = {began, std::max(began, map(recorded.ended)), &party, recorded.context};
            listener_.call(call);
            take_effects(call, recorded.effects);
        });
        for (const recording::MpiChannel& channel : block.channels) {
            if (wire::is_of_message(channel.kind)) messages_.tidy(party, channel);
        }
    }

    void expire(Nanos now) { collectives_.expire(now); }

    void finish() {
        messages_.finish();
        collectives_.expire(UINT64_MAX);
    }

private:
    struct Channel {
        recording::MpiChannel record;
        Messages::Line* line;
        uint32_t number = 0;
    };

    void take_effects(const MpiCall& call, std::span<const recording::BlockEffect> effects) {
        Nanos arrived = call.began;
        for (size_t i = 0; i < effects.size(); ++i) {
            const auto [index, amount, step] = effects[i];
            Channel& channel = channels_[index];
            const MpiKind kind = channel.record.kind;
            channel.number += step;
            listener_.effect(call, channel.record, amount);
            if (channel.line != nullptr && kind == MpiKind::send) {
                const bool goes_on =
                    i + 1 < effects.size() && channels_[effects[i + 1].channel].record.kind == MpiKind::send_begun;
                messages_.send(*channel.line, channel.number, call, amount, effects.size() == 1, goes_on);
            } else if (channel.line != nullptr && kind == MpiKind::send_ended) {
                messages_.end_send(*channel.line, channel.number, call);
            } else if (channel.line != nullptr && kind != MpiKind::send_begun) {
                messages_.receive(*channel.line, channel.number, call, arrived, kind == MpiKind::probe);
            }

            if (wire::is_collective(kind) && listener_.wants_collective(channel.number))
                collectives_.join(channel.record, channel.number, {call, arrived});
            arrived = kind == MpiKind::started ? std::min(call.began, saturating_sub(call.ended, amount)) : call.began;
        }
        messages_.end_call();
    }

    MpiListener& listener_;
    const std::map<std::pair<uint32_t, uint32_t>, Party>& ranks_;
    Messages messages_;
    Collectives collectives_;
    std::vector<Channel> channels_;
};

}  // namespace

void Matching::add(size_t recording, const Catalog& catalog) {
    if (catalog.mpi_contexts.all().empty()) return;
    for (const auto& [id, thread] : catalog.threads.all()) {
        const auto rank = catalog.ranks.find(thread.pid);
        if (rank == catalog.ranks.end() || id > catalog.threads.all().size()) continue;
        const uint32_t world =
            worlds_.try_emplace({recordings_[recording].job, rank->second.job}, worlds_.size()).first->second;
        ranks_[{world, rank->second.rank}] =
            parties_[recording][id] = {static_cast<uint32_t>(recording), id, world, rank->second.rank};
    }
}

void Matching::run(MpiListener& listener, bool is_aligned) {
    using Turn = std::pair<Nanos, size_t>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    std::vector<BlockQueue> queues(recordings_.size());
    const auto queue_up = [&](size_t index) {
        if (const auto* block = queues[index].front(recordings_[index].location))
            turns.emplace(recordings_[index].time(block->until), index);
    };
    for (size_t i = 0; i < queues.size(); ++i) {
        if (!parties_[i].empty()) queue_up(i);
    }
    BlockReader reader(listener, ranks_);
    while (!turns.empty()) {
        const auto [time, index] = turns.top();
        turns.pop();
        const recording::MpiBlock& block = *queues[index].front(recordings_[index].location);
        if (const auto party = parties_[index].find(block.thread); party != parties_[index].end())
            reader.read(block, party->second, recordings_[index].time);
        if (is_aligned) reader.expire(time);
        queues[index].pop();
        queue_up(index);
    }
    reader.finish();
}

}  // namespace fulcrum::analysis
