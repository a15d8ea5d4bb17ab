#include "collect/trace/mpi_writer.h"

namespace fulcrum::collect {

using wire::MpiKind;

void MpiWriter::begin(recording::Id context, Nanos time, bool is_wanted) {
    context_ = is_wanted ? context : 0;
    began_ = time;
    effect_count_ = 0;
    effects_.clear();
}

void MpiWriter::add(const wire::MpiEffect& effect) {
    const MpiKind kind = effect.kind;
    if (kind == MpiKind::polling) return void(began_ = std::max(block_.until, saturating_sub(began_, effect.amount)));
    uint64_t key = wire::is_collective(kind) || kind == MpiKind::polls ? effect.communicator : 0;
    uint32_t number = wire::is_collective(kind) ? effect.tag : 0;
    if (kind <= MpiKind::probe) {
        key = wire::channel_of(effect.communicator, effect.tag);
        uint32_t& count = counts_[{kind == MpiKind::probe ? MpiKind::receive : kind, effect.peer, key}];
        number = kind == MpiKind::probe ? count + 1 : ++count;
    }
    uint64_t amount = effect.amount;
    if (kind >= MpiKind::send_begun) {
        key = wire::channel_of(effect.communicator, effect.tag);
        const recording::MpiChannel request = {MpiKind::send_begun, 0, std::exchange(amount, 0)};
        number =
            counts_[kind == MpiKind::send_begun ? recording::MpiChannel{MpiKind::send, effect.peer, key} : request];
        kind == MpiKind::send_begun ? void(counts_[request] = number) : void(counts_.erase(request));
    }
    if (context_ == 0) return;
    auto [entry, added] =
        channels_.try_emplace({kind, effect.peer, key}, InBlock{static_cast<uint32_t>(channels_.size()), 0});
    if (added) block_.channels.push_back(entry->first);
    ++effect_count_;
    effects_.make_room();
    effects_.add(entry->second.index);
    effects_.add(amount);
    effects_.add(number - std::exchange(entry.value().last_number, number));
}

void MpiWriter::end(Nanos time) {
    constexpr size_t block_size = 16 * size_t{1024};
    if (context_ == 0) return;
    if (calls_.size() == 0) block_.time = block_.until = began_;
    calls_.make_room(4 + 3 * size_t{effect_count_});
    calls_.add(std::exchange(context_, 0));
    calls_.add(began_ - std::exchange(block_.until, time));
    calls_.add(time - began_);
    calls_.add(std::exchange(effect_count_, 0));
    calls_.append(effects_);
    if (calls_.size() >= block_size) flush();
}

void MpiWriter::flush() {
    // Effects of the call in progress refer to this block's channels.
    if (calls_.size() == 0 || effect_count_ != 0) return;
    block_.calls = calls_.take();
    writer_.write(block_);
    block_.channels.clear();
    channels_.clear();
}

}  // namespace fulcrum::collect
