// Plans a module, function by function, and lets those that have no room borrow it from their neighbours.
#pragma once

#include <map>
#include <set>

#include "binary/patch/code_map.h"

namespace fulcrum::binary {

// One probe on its own, that counts how often an instruction is reached.
struct Visit {
    uint32_t id = 0;
    bool is_call = false;  // It is at a function's start, and a loop back to there does not count.
};

struct PlanRequest {
    // By part. A function's id is `first_id` plus its part's index, and those of library calls follow.
    std::vector<bool> traced;
    std::vector<bool> untouchable;  // These get no probe for the sake of others, and lend no room.
    uint32_t first_id = 1;
    // Which imported symbols to trace calls of, from traced functions. None if it is empty.
    CodeMap::Filter library_calls;
    std::vector<uint32_t> ids = {};              // By part, in place of the usual ones.
    std::multimap<uint32_t, Visit> visits = {};  // By address.
};

struct ModulePlan {
    std::vector<uint8_t> bytes;       // A wire::Plan, or nothing.
    std::vector<Obstacle> obstacles;  // By part.
    std::vector<const char*> imports;
    // Return addresses at which a probe tells that a call has ended, and the function whose throttling takes it out.
    std::unordered_map<uint32_t, uint32_t> watched_returns;
    bool hooks_loader = false;
    std::set<uint32_t> visits_placed;  // Their addresses.
};

// Functions that get a probe even when they are not traced: the loader's breakpoint, and the start of a catch.
bool is_hook(const char* symbol);

ModulePlan plan_module(const CodeMap& map, const PlanRequest& request);

}  // namespace fulcrum::binary
