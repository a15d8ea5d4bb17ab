// Shows each queue of a device as a thread, whose calls are its kernels and copies.
#pragma once

#include "analysis/devices/work_order.h"
#include "analysis/events/symbol_index.h"

namespace fulcrum::analysis {

class DeviceReplay {
public:
    DeviceReplay(const Catalog& catalog, SymbolIndex& index, Symbols& symbols, EventSink& sink)
        : catalog_(catalog), index_(index), symbols_(symbols), sink_(sink), order_([this](const auto& work) {
              show(work);
          }) {}

    void add(const recording::DeviceWork& work) { order_.add(work); }
    void finish() { order_.finish(); }

private:
    // A queue that runs several things at once has several.
    struct Row {
        uint32_t thread;
        Nanos busy_until;
    };

    Row& row_for(const recording::DeviceWork& work);
    void show(const recording::DeviceWork& work);

    const Catalog& catalog_;
    SymbolIndex& index_;
    Symbols& symbols_;
    EventSink& sink_;
    WorkOrder order_;
    std::map<recording::Id, std::vector<Row>> rows_;
    std::map<std::pair<wire::DeviceKind, recording::Id>, uint32_t> functions_;
};

}  // namespace fulcrum::analysis
