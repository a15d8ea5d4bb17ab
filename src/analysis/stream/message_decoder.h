// Matches the MPI calls of all the recordings, which it reads side by side, and makes an edge of each message.
#pragma once

#include <future>

#include "analysis/mpi/matching.h"
#include "analysis/request.h"
#include "analysis/stream/decoder.h"

namespace fulcrum::analysis {

class MessageDecoder final : private MpiListener {
public:
    explicit MessageDecoder(const Request& request)
        : request_(request), matching_(request.recordings()), threads_(request.recordings().size()) {}

    // At the first recording that has ranks, the work begins on another thread if it can.
    void begin_recording(const Decoding& decoding);
    void end_recording(size_t index, const Decoding& decoding);
    void finish();

private:
    void read();
    void call(const MpiCall& call) override;
    void effect(const MpiCall& call, const recording::MpiChannel& channel, uint64_t amount) override;
    void message(const MpiCall& send, const MpiCall& receive, uint64_t bytes) override;
    void waited(const MpiCall& call, const MpiCall& late, Nanos time, WaitKind kind) override;

    const Request& request_;
    Matching matching_;
    std::vector<Sink*> listeners_;
    std::vector<Sink*> told_of_edges_;
    std::vector<std::unordered_map<recording::Id, uint32_t>> threads_;  // By recording.
    std::future<void> reading_;                                         // Last, so that it ends before the rest goes.
};

}  // namespace fulcrum::analysis
