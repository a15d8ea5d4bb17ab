// Another process's executable mappings, and the modules behind them.
#pragma once

#include "collect/naming/modules.h"

namespace fulcrum::collect {

class RemoteCode {
public:
    struct Location {
        const Module* module = nullptr;
        uint64_t bias = 0;
        bool executable = false;
    };

    void add(Mapping mapping);

    // Reads the mappings afresh through thread `tid`, unless that has just been done.
    void refresh(int tid, Nanos now);
    Nanos refreshed_at() const { return refreshed_at_; }

    Location locate(uint64_t address, int tid, Modules& modules);

private:
    struct Entry {
        Mapping mapping;
        std::optional<Location> location;  // Files are opened only once a stack passes through them.
    };

    std::map<uint64_t, Entry> by_start_;
    Nanos refreshed_at_ = 0;
};

}  // namespace fulcrum::collect
