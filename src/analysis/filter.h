// The part of a recording that a command is asked about.
#pragma once

#include <algorithm>

#include "recording/records.h"

namespace fulcrum::analysis {

struct Filter {
    Nanos from = 0;
    Nanos to = UINT64_MAX;
    // Each is an id or a whole name.
    std::vector<std::string> threads;
    std::vector<std::string> processes;
    std::vector<uint32_t> ranks;
    // Regular expressions, for coverage alone.
    std::vector<std::string> files;
    std::vector<std::string> excluded_files;

    static bool means(const std::string& wanted, uint32_t id, const std::string& name) {
        return wanted == name || wanted == std::to_string(id);
    }

    bool has_window() const { return from != 0 || to != UINT64_MAX; }
    bool narrows_threads() const { return !threads.empty() || !processes.empty() || !ranks.empty(); }
    bool narrows_files() const { return !files.empty() || !excluded_files.empty(); }
    bool narrows() const { return has_window() || narrows_threads() || narrows_files(); }

    bool has(Nanos moment) const { return moment >= from && moment < to; }
    bool has_rank(std::optional<uint32_t> rank) const { return ranks.empty() || std::ranges::count(ranks, rank) != 0; }
    bool has(const recording::Thread& thread) const {
        const auto any = [](const std::vector<std::string>& list, uint32_t id, const std::string& name) {
            return list.empty() || std::ranges::any_of(list, [&](const auto& one) { return means(one, id, name); });
        };
        return any(threads, thread.tid, thread.name) && any(processes, thread.pid, thread.process_name) &&
               has_rank(thread.rank);
    }

    // How much of the `length` that ends at `end` is in the window.
    Nanos part_of(Nanos length, Nanos end) const {
        const Nanos kept = saturating_sub(length, saturating_sub(end, to));
        return from != 0 ? std::min(kept, saturating_sub(std::min(end, to), from)) : kept;
    }
};

}  // namespace fulcrum::analysis
