#include "analysis/stream/message_decoder.h"

namespace fulcrum::analysis {

void MessageDecoder::begin_recording(const Decoding& decoding) {
    if (reading_.valid() || decoding.catalog().ranks.empty()) return;
    listeners_ = decoding.audience.of(Event::mpi);
    told_of_edges_ = decoding.audience.of(Event::edges);
    if (listeners_.empty() && told_of_edges_.empty()) return;
    // Edges need every recording's threads, and their sinks take events from one thread only.
    reading_ = std::async(told_of_edges_.empty() ? std::launch::async | std::launch::deferred : std::launch::deferred,
                          [this] { read(); });
}

void MessageDecoder::end_recording(size_t index, const Decoding& decoding) {
    if (told_of_edges_.empty()) return;
    for (const auto& [id, thread] : decoding.catalog().threads.all()) {
        if (thread.rank && decoding.index.has_met(id) && decoding.recording.has_thread(id))
            threads_[index][id] = decoding.index.thread(id);
    }
}

void MessageDecoder::finish() {
    if (reading_.valid()) reading_.get();
}

void MessageDecoder::read() {
    for (size_t i = 0; i < request_.recordings().size(); ++i) {
        const Recording recording(request_.recordings()[i], request_.filter, {});
        for (Sink* listener : listeners_) listener->add_rank(i, recording);
        matching_.add(i, recording.catalog());
    }
    // A job may have a billion calls, so one listener alone gets them with nothing between.
    MpiListener* listener = this;
    if (listeners_.size() == 1 && told_of_edges_.empty()) listener = listeners_[0];
    matching_.run(*listener);
}

void MessageDecoder::call(const MpiCall& call) {
    for (Sink* listener : listeners_) listener->call(call);
}

void MessageDecoder::effect(const MpiCall& call, const recording::MpiChannel& channel, uint64_t amount) {
    for (Sink* listener : listeners_) listener->effect(call, channel, amount);
}

void MessageDecoder::waited(const MpiCall& call, const MpiCall& late, Nanos time, WaitKind kind) {
    for (Sink* listener : listeners_) listener->waited(call, late, time, kind);
}

void MessageDecoder::message(const MpiCall& send, const MpiCall& receive, uint64_t bytes) {
    for (Sink* listener : listeners_) listener->message(send, receive, bytes);
    const auto& senders = threads_[send.party->recording];
    const auto& receivers = threads_[receive.party->recording];
    const auto from = senders.find(send.party->thread);
    const auto to = receivers.find(receive.party->thread);
    if (from == senders.end() || to == receivers.end()) return;
    if (!request_.filter.has(send.began) || !request_.filter.has(receive.ended)) return;
    const Edge edge = {
        Edge::Kind::message,           from->second, to->second, send.began, std::max(send.began, receive.ended),
        receive.ended - receive.began, bytes};
    for (Sink* sink : told_of_edges_) sink->edge(edge);
}

}  // namespace fulcrum::analysis
