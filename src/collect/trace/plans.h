// Plans each module once, and keeps the plan in shared memory for every process that loads it.
#pragma once

#include "collect/launch/session_server.h"
#include "collect/trace/function_choice.h"
#include "collect/trace/functions.h"

namespace fulcrum::collect {

struct SharedPlan {
    uint32_t first_ring = 0;
    uint32_t rings = 0;  // 0 if there is nothing to patch.
    std::unordered_map<uint32_t, uint32_t> watched_returns;
    // By the end of each part of a traced function: its start, and the function's id. Only for processes that were
    // running.
    std::map<uint64_t, std::pair<uint64_t, uint32_t>> traced_code;
};

class Plans {
public:
    Plans(Recorder& recorder, SessionServer& server, FunctionChoice& choice, TracedFunctions& functions,
          bool is_attached)
        : recorder_(recorder), server_(server), choice_(choice), functions_(functions), is_attached_(is_attached) {}

    const SharedPlan& of(const Module& module, bool is_program);

    // The first that was traced and has code for a GPU, or "".
    const std::string& module_with_kernels() const { return with_kernels_; }

    // Says what was asked for and not traced.
    void finish();

private:
    void make(SharedPlan& shared, const Module& module, bool is_program);
    void report_obstacles(ModuleCode& code, const binary::PlanRequest& request, const binary::ModulePlan& plan);

    Recorder& recorder_;
    SessionServer& server_;
    FunctionChoice& choice_;
    TracedFunctions& functions_;
    bool is_attached_;
    std::map<const Module*, SharedPlan> plans_;
    size_t selected_ = 0;
    bool loader_hooked_ = false;
    bool has_python_ = false;
    std::string with_kernels_;
};

}  // namespace fulcrum::collect
