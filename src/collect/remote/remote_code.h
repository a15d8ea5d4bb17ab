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

    // The same, with a fresh look at the mappings for an address in none of them.
    Location find(uint64_t address, int tid, Modules& modules);

    // Those of files that have been added since the last call.
    std::vector<Mapping> take_new_mappings() { return std::exchange(new_mappings_, {}); }
    void meet_again(const Mapping& mapping) { new_mappings_.push_back(mapping); }

private:
    struct Entry {
        Mapping mapping;
        std::optional<Location> location;  // Files are opened only once a stack passes through them.
        std::vector<Mapping> neighbours;   // Of one that has no file: the nearest that have.
    };

    static Location moved_from_neighbour(const Entry& entry, int tid, Modules& modules);

    std::map<uint64_t, Entry> by_start_;
    std::vector<Mapping> new_mappings_;
    Nanos refreshed_at_ = 0;
};

}  // namespace fulcrum::collect
