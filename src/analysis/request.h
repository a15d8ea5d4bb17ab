// Which recordings a command is asked about, and which part of them.
#pragma once

#include <functional>
#include <memory>

#include "analysis/filter.h"
#include "analysis/reader/placed.h"
#include "analysis/results/explanation.h"

namespace fulcrum::analysis {

// What is asked of an explained run.
struct Questions {
    std::vector<WhatIf> what_ifs = {};
    std::optional<uint32_t> processors = {};
    bool keeps_path = false;  // Moment by moment.
    bool is_for_page = false;

    bool has_scenario() const { return !what_ifs.empty() || processors; }
};

struct Request {
    std::vector<std::string> paths;
    Filter filter = {};
    bool call_tree = true;
    bool findings = true;
    bool is_one_of_job = false;  // So the other ranks are not missed.
    Questions questions = {};
    std::optional<std::string> annotated = {};  // The name of a function.
    // Gets the share of the work done so far.
    std::function<void(double)> advanced = [](double) {};

    // Worked out once, for all copies of the request.
    std::shared_ptr<std::vector<Placed>> placed = std::make_shared<std::vector<Placed>>();

    const std::vector<Placed>& recordings() const {
        return placed->empty() ? *placed = place_recordings(paths) : *placed;
    }

    std::function<void(double)> progress_in(size_t recording) const {
        return [this, recording](double share) {
            advanced((static_cast<double>(recording) + share) / static_cast<double>(recordings().size()));
        };
    }
};

}  // namespace fulcrum::analysis
