// Decides which probes one function gets, and at which of its instructions.
#pragma once

#include "binary/patch/traced_set.h"
#include "binary/patch/trampolines.h"

namespace fulcrum::binary {

struct Draft {
    Body kept;
    Windows windows;
    const FunctionBody& body = *kept;
    ProbeCalls probes = {};

    bool add(uint32_t step, ProbeCall probe);
};

class FunctionProbes {
public:
    // Imports, watched returns and the loader's hook are noted in `plan`.
    FunctionProbes(const CodeMap& map, const PlanRequest& request, const TracedSet& traced, ModulePlan& plan)
        : map_(map), request_(request), traced_(traced), plan_(plan) {}

    void add_hook(Draft& draft, std::string_view symbol);
    // If it fails, the draft must be begun again.
    Obstacle add_entry_and_exits(Draft& draft, uint32_t id, bool is_last_try);
    // Those that tell the ends of calls, and if the function is `traced`, its library calls.
    void add_call_probes(Draft& draft, bool traced);

    // Returns whether there was room for all.
    bool add_visits(Draft& draft);

private:
    uint32_t import_id(const char* symbol);
    bool add_exit(Draft& draft, uint32_t step, uint32_t id);
    bool add_exit_at_last_call(Draft& draft, uint32_t exit, uint32_t id) const;
    static bool add_at_entry(Draft& draft, const ProbeCall& probe);
    bool add_at_first_call(Draft& draft, ProbeCall probe) const;
    static bool add_in_same_run(Draft& draft, uint32_t step, const ProbeCall& probe);
    static bool watch_return(Draft& draft, uint32_t call, uint32_t id);

    const CodeMap& map_;
    const PlanRequest& request_;
    const TracedSet& traced_;
    ModulePlan& plan_;
    std::unordered_map<std::string_view, uint32_t> import_ids_;
};

}  // namespace fulcrum::binary
