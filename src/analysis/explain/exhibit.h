// What a page needs of an explained run beyond its report: the waits, and all that a replay of its own takes.
#pragma once

#include "analysis/explain/mixes.h"
#include "analysis/explain/model.h"
#include "analysis/explain/what_ifs.h"

namespace fulcrum::analysis::explain {

struct Exhibit {
    struct Wait {
        uint32_t thread = 0;  // In Symbols, like the waker.
        std::optional<uint32_t> waker;
        Nanos began = 0;
        Nanos woken = 0;
        Nanos ended = 0;
        const char* call = "";
        uint32_t object = 0;  // In `objects`.
        uint32_t code = 0;
        uint32_t wakers_code = 0;
    };
    struct Lane {
        std::optional<uint32_t> thread;
        std::string title;  // Of one that has no thread.
    };
    struct Mix {
        std::vector<Mixes::Part> parts;
        uint32_t samples = 0;
    };
    struct Replayable {
        Model model;
        std::vector<Lane> lanes;  // By strand.
        std::vector<Mix> mixes;
        WhatIfs::Baseline baseline;
    };

    // These need the graph's steps. Only the longest waits are kept of very many.
    Exhibit(const Graph& graph, const Mixes& mixes);
    void keep_if_small(Model model, const Graph& graph, const Mixes& mixes, const WhatIfs::Baseline& baseline);

    std::vector<Code> codes;
    std::vector<std::string> objects;
    std::vector<Wait> waits;  // Thread by thread, in order of time.
    Nanos shortest_wait = 0;  // 0 if none was left out.
    std::optional<Replayable> replayable;
};

}  // namespace fulcrum::analysis::explain
