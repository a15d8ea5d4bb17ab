// Puts the devices' work in the order in which it began, and shows each queue as a thread whose calls are that work.
#pragma once

#include <queue>

#include "analysis/stream/decoder.h"

namespace fulcrum::analysis {

class DeviceDecoder {
public:
    explicit DeviceDecoder(const Decoding& decoding) : decoding_(decoding) {}

    void take(const recording::DeviceWork& work);
    void finish() { release(0); }

private:
    struct IsLater {
        bool operator()(const recording::DeviceWork& a, const recording::DeviceWork& b) const {
            return a.time > b.time;
        }
    };
    // A queue that runs several things at once has several.
    struct Row {
        uint32_t thread;
        Nanos busy_until;
    };

    void release(size_t kept);
    Row& row_for(const recording::DeviceWork& work);
    void show_as_call(const recording::DeviceWork& record, const DeviceWork& work);

    const Decoding& decoding_;
    std::priority_queue<recording::DeviceWork, std::vector<recording::DeviceWork>, IsLater> held_;
    std::map<recording::Id, std::vector<Row>> rows_;
    std::map<std::pair<wire::DeviceKind, recording::Id>, uint32_t> functions_;
};

}  // namespace fulcrum::analysis
