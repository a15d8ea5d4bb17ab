#include "collect/trace/mpi_lane.h"

namespace fulcrum::collect {

using wire::MpiKind;

void MpiLane::begin(recording::Id context, Nanos time) {
    context_ = context;
    began_ = time;
    effects_.clear();
}

void MpiLane::add(const wire::MpiEffect& effect) {
    const MpiKind kind = effect.kind;
    if (kind > MpiKind::probe) {
        const bool has_key = wire::is_collective(kind) || kind == MpiKind::polls;
        return effects_.push_back({{kind, effect.peer, has_key ? effect.communicator : 0},
                                   effect.amount,
                                   wire::is_collective(kind) ? effect.tag : 0});
    }
    const uint32_t channel = wire::channel_of(effect.communicator, effect.tag);
    uint32_t& count = counts_[{kind == MpiKind::probe ? MpiKind::receive : kind, effect.peer, channel}];
    effects_.push_back({{kind, effect.peer, channel}, effect.amount, kind == MpiKind::probe ? count + 1 : ++count});
}

void MpiLane::end(Nanos time, bool is_wanted) {
    constexpr size_t block_size = 16 * size_t{1024};
    if (context_ == 0 || !is_wanted) return;
    if (calls_.size() == 0) block_.time = block_.until = began_;
    calls_.make_room(4 + 3 * effects_.size());
    calls_.add(std::exchange(context_, 0));
    calls_.add(began_ - std::exchange(block_.until, time));
    calls_.add(time - began_);
    calls_.add(effects_.size());
    for (const Effect& effect : effects_) {
        auto [entry, added] =
            channels_.try_emplace(effect.channel, InBlock{static_cast<uint32_t>(channels_.size()), 0});
        if (added) block_.channels.push_back(effect.channel);
        calls_.add(entry->second.index);
        calls_.add(effect.amount);
        calls_.add(effect.number - std::exchange(entry.value().last_number, effect.number));
    }
    if (calls_.size() >= block_size) flush();
}

void MpiLane::flush() {
    if (calls_.size() == 0) return;
    block_.calls = calls_.take();
    writer_.write(block_);
    block_.channels.clear();
    channels_.clear();
}

}  // namespace fulcrum::collect
