// Plans a module, function by function, and lets those that have no room borrow it from their neighbours.
#pragma once

#include "binary/patch/code_map.h"

namespace fulcrum::binary {

struct PlanRequest {
    // By part. A function's id is `first_id` plus its part's index, and those of library calls follow.
    std::vector<bool> traced;
    std::vector<bool> untouchable;  // These get no probe for the sake of others, and lend no room.
    uint32_t first_id = 1;
    // Which imported symbols to trace calls of, from traced functions. None if it is empty.
    CodeMap::Filter library_calls;
};

struct ModulePlan {
    std::vector<uint8_t> bytes;       // A wire::Plan, or nothing.
    std::vector<Obstacle> obstacles;  // By part.
    std::vector<const char*> imports;
    // Return addresses at which a probe tells that a call has ended, and the function whose throttling takes it out.
    std::unordered_map<uint32_t, uint32_t> watched_returns;
    bool hooks_loader = false;
};

// Functions that get a probe even when they are not traced: the loader's breakpoint, and the start of a catch.
bool is_hook(const char* symbol);

ModulePlan plan_module(const CodeMap& map, const PlanRequest& request);

}  // namespace fulcrum::binary
