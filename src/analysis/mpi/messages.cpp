#include "analysis/mpi/messages.h"

#include <algorithm>
#include <utility>

namespace fulcrum::analysis {

Messages::Key Messages::key_of(const Party& party, const recording::MpiChannel& channel) {
    const auto [from, to] =
        wire::is_of_sender(channel.kind) ? std::pair(party.rank, channel.peer) : std::pair(channel.peer, party.rank);
    return {uint64_t{from} << 32 | to, uint64_t{party.world} << 32 | channel.key};
}

void Messages::tidy(const Party& party, const recording::MpiChannel& channel) {
    const auto line = lines_.find(key_of(party, channel));
    if (line == lines_.end()) return;
    const std::array lists = {&line->second.sends, &line->second.receives, &line->second.send_ends,
                              &line->second.posts};
    if (std::ranges::all_of(lists, [](const Halves* halves) { return halves->all.empty(); }))
        return void(lines_.erase(line));
    for (Halves* halves : lists) {
        if (halves->first < halves->all.size() / 2) continue;
        halves->all = std::vector(halves->all.begin() + static_cast<ptrdiff_t>(std::exchange(halves->first, 0)),
                                  halves->all.end());
    }
}

Messages::Half* Messages::find(Halves& halves, uint32_t number) {
    if (halves.all.empty() || halves.all.back().number < number) return nullptr;
    auto at = halves.all.begin() + static_cast<ptrdiff_t>(halves.first);
    if (at->number < number) at = std::ranges::lower_bound(at, halves.all.end(), number, {}, &Half::number);
    while (at != halves.all.end() && at->number == number && at->is_done) ++at;
    return at != halves.all.end() && at->number == number ? &*at : nullptr;
}

// Only a channel that several threads use comes out of order.
void Messages::add(Halves& halves, const Half& half) {
    if (halves.all.empty() || halves.all.back().number <= half.number) return halves.all.push_back(half);
    halves.all.insert(std::ranges::upper_bound(halves.all.begin() + static_cast<ptrdiff_t>(halves.first),
                                               halves.all.end(), half.number, {}, &Half::number),
                      half);
}

// One that much later ones have overtaken has lost its other half, to a rank that was not recording then.
void Messages::drop_front(Halves& halves, Nanos matched_at, bool of_receives) {
    for (; halves.first < halves.all.size(); ++halves.first) {
        const Half& front = halves.all[halves.first];
        if (front.is_done) continue;
        if (front.call.ended + 2 * second > matched_at) return;
        if (of_receives) release(front.detail);
    }
    halves.all.clear();
    halves.first = 0;
}

// A rank that is late both ways counts as a late sender, since a send to it may not have had to wait.
void Messages::Wait::note(const MpiCall& peer, Nanos moment, WaitKind as) {
    if (moment <= call.began) return;
    const bool is_both = latest.party == peer.party && kind != as;
    if (is_both ? as == WaitKind::late_sender : moment > until) {
        latest = peer;
        kind = as;
    }
    until = std::max(until, moment);
}

void Messages::pair(Line& line, const Half& send, const Half& receive) {
    if (!receive.is_probe) listener_.message(send.call, receive.call, send.detail);
    if (!receive.is_probe && receive.moment > send.call.began && receive.moment < send.moment)
        listener_.waited(send.call, receive.call, receive.moment - send.call.began, WaitKind::late_receiver);
    waits_[receive.detail].note(send.call, send.call.began, WaitKind::late_sender);
    release(receive.detail);
    if (!send.goes_on || receive.is_probe) return;
    Half* end = find(line.send_ends, send.number);
    if (end == nullptr) return add(line.posts, receive);
    pair_end(end->detail, receive);
    end->is_done = true;
    drop_front(line.send_ends, end->call.ended, true);
}

// A send that was complete before its receive was posted did not wait for that.
void Messages::pair_end(size_t index, const Half& receive) {
    Wait& wait = waits_[index];
    if (receive.moment < wait.call.ended) wait.note(receive.call, receive.moment, WaitKind::late_receiver);
    release(index);
}

void Messages::release(size_t index) {
    Wait& wait = waits_[index];
    if (--wait.unknown != 0) return;
    if (const Nanos time = saturating_sub(std::min(wait.until, wait.call.ended), wait.call.began))
        listener_.waited(wait.call, wait.latest, time, wait.kind);
    free_waits_.push_back(index);
}

size_t Messages::add_to_wait(const MpiCall& call) {
    if (current_wait_ == 0) {
        if (free_waits_.empty()) {
            free_waits_.push_back(waits_.size());
            waits_.emplace_back();
        }
        current_wait_ = free_waits_.back();
        free_waits_.pop_back();
        Wait& wait = waits_[current_wait_];
        wait.call = call;
        wait.latest.party = nullptr;
        wait.unknown = 1;
        wait.until = 0;
    }
    ++waits_[current_wait_].unknown;
    return current_wait_;
}

void Messages::end_send(Line& line, uint32_t number, const MpiCall& call) {
    const size_t wait = add_to_wait(call);
    Half* post = find(line.posts, number);
    if (post == nullptr) return add(line.send_ends, {call, wait, 0, number});
    pair_end(wait, *post);
    post->is_done = true;
    drop_front(line.posts, post->call.ended, false);
}

void Messages::send(Line& line, uint32_t number, const MpiCall& call, uint64_t bytes, bool is_alone, bool goes_on) {
    const Half own = {call, bytes, is_alone ? call.ended : 0, number, false, false, goes_on};
    while (Half* other = find(line.receives, number)) {
        pair(line, own, *other);
        other->is_done = true;
        const bool is_taken = !other->is_probe;
        drop_front(line.receives, other->call.ended, true);
        if (is_taken) return;
    }
    add(line.sends, own);
}

void Messages::receive(Line& line, uint32_t number, const MpiCall& call, Nanos posted, bool is_probe) {
    const Half own = {call, add_to_wait(call), posted, number, is_probe};
    Half* other = find(line.sends, number);
    if (other == nullptr) return add(line.receives, own);
    pair(line, *other, own);
    other->is_done = !is_probe;
    drop_front(line.sends, other->call.began, false);
}

void Messages::finish() {
    for (auto& [key, line] : lines_) {
        drop_front(line.receives, UINT64_MAX, true);
        drop_front(line.send_ends, UINT64_MAX, true);
    }
}

}  // namespace fulcrum::analysis
