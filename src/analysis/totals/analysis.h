// A sink that adds something to the profile.
#pragma once

#include "analysis/results/profile.h"
#include "analysis/stream/sink.h"

namespace fulcrum::analysis {

class Analysis : public Sink {
public:
    // After all the events, and after the analyses that stand before it in analyse.cpp. May throw Failure.
    virtual void finish(Profile& profile) = 0;
};

// The rows of a breakdown's threads. Those with the same ids and name in several recordings share one.
class ThreadRows {
public:
    explicit ThreadRows(const Symbols& symbols) : symbols_(symbols) {}

    size_t row_of(uint32_t thread) {
        if (thread >= by_symbol_.size()) by_symbol_.resize(thread + 1, unknown);
        if (by_symbol_[thread] != unknown) return by_symbol_[thread];
        const Symbols::Thread& known = symbols_.threads[thread];
        const auto [entry, added] = by_name_.try_emplace({known.pid, known.tid, known.name}, rows.size());
        if (added) rows.push_back({known.pid, known.tid, known.name, known.process});
        rows[entry->second].rank = known.rank;
        rows[entry->second].is_selected = known.is_selected;
        return by_symbol_[thread] = entry->second;
    }
    Thread& operator[](uint32_t thread) { return rows[row_of(thread)]; }

    std::vector<Thread> rows;

private:
    static constexpr size_t unknown = SIZE_MAX;

    const Symbols& symbols_;
    std::vector<size_t> by_symbol_;
    std::map<std::tuple<uint32_t, uint32_t, std::string>, size_t> by_name_;
};

}  // namespace fulcrum::analysis
