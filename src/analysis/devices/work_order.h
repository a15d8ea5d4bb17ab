#pragma once

#include <functional>
#include <queue>

#include "recording/trace_records.h"

namespace fulcrum::analysis {

// Puts device work in the order in which it began, as far as bounded memory can.
class WorkOrder {
public:
    explicit WorkOrder(std::function<void(const recording::DeviceWork&)> take) : take_(std::move(take)) {}

    void add(const recording::DeviceWork& work) {
        constexpr size_t most_held = 200'000;
        held_.push(work);
        drain_to(most_held);
    }

    void finish() { drain_to(0); }

private:
    struct IsLater {
        bool operator()(const recording::DeviceWork& a, const recording::DeviceWork& b) const {
            return a.time > b.time;
        }
    };

    void drain_to(size_t size) {
        for (; held_.size() > size; held_.pop()) take_(held_.top());
    }

    std::function<void(const recording::DeviceWork&)> take_;
    std::priority_queue<recording::DeviceWork, std::vector<recording::DeviceWork>, IsLater> held_;
};

}  // namespace fulcrum::analysis
