// Finds or adds the rows of a breakdown, so that what has the same name and place in several recordings is summed.
#pragma once

#include "analysis/breakdown.h"
#include "analysis/catalog.h"

namespace fulcrum::analysis {

class Rows {
public:
    explicit Rows(Breakdown& breakdown) : breakdown_(breakdown) {}

    size_t function(Function function) {
        const auto [entry, added] = functions_.try_emplace(
            {function.name, function.module, function.file, function.line}, breakdown_.functions.size());
        if (added) breakdown_.functions.push_back(std::move(function));
        return entry->second;
    }

    size_t thread(const recording::Thread& record) {
        const auto [entry, added] =
            threads_.try_emplace({record.pid, record.tid, record.name}, breakdown_.threads.size());
        if (added)
            breakdown_.threads.emplace_back(Thread{record.pid, record.tid, record.name, record.process_name}).rank =
                record.rank;
        return entry->second;
    }

private:
    Breakdown& breakdown_;
    std::map<std::tuple<std::string, std::string, std::string, uint32_t>, size_t> functions_;
    std::map<std::tuple<uint32_t, uint32_t, std::string>, size_t> threads_;
};

}  // namespace fulcrum::analysis
