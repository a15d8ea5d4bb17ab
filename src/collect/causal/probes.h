// Puts probes into the program as it loads: the points that the options name, zones around named functions, and
// where there is no point at all, a survey of calls.
#pragma once

#include "collect/causal/call_survey.h"
#include "collect/causal/named_points.h"
#include "collect/causal/target_times.h"
#include "collect/module_code.h"
#include "collect/recorder.h"

namespace fulcrum::collect {

class Probes {
public:
    // Throws Failure for a point that is malformed, or for too many.
    Probes(const CausalOptions& options, const Selection& selection);

    void begin_run(wire::Session& session);
    // From 1, or 0.
    uint32_t zone_of_region(const std::string& name) const;
    std::span<const uint8_t> plan_for(const Module& module, bool is_program, Recorder& recorder);
    void step(Nanos now, const TargetTimes& times, bool has_progress, bool is_recording);
    // In a program that has no progress point, makes one of a function that is called steadily.
    void adopt_point(Nanos now, const TargetTimes& times, Recorder& recorder);

    // Says which points were not found, and what could serve in their place.
    void finish(Recorder& recorder);

private:
    struct Zone {
        std::string name;
        std::vector<uint32_t> ids = {};
        uint8_t latency_point = 0;
        uint64_t entries = 0;
        uint64_t entries_in_run = 0;
        bool is_throttled = false;
        bool is_target = false;
        bool is_progress = false;
    };
    // What one module is to get.
    struct Wishes {
        std::map<uint32_t, wire::ProbeRole> zones;  // By the function's address.
        std::multimap<uint32_t, binary::Visit> visits;
    };

    uint32_t new_id(wire::ProbeRole role);
    void wish_for_point(CodeSearch& search, uint8_t number, Wishes& wishes);
    void wish_for_zones(const CodeSearch& search, Wishes& wishes);
    void wish_for_survey(const CodeSearch& search, Wishes& wishes);
    void trace_zones(const binary::CodeMap& map, const Wishes& wishes, binary::PlanRequest& request);
    void note_outcome(const binary::CodeMap& map, const binary::PlanRequest& request, const binary::ModulePlan& plan);

    const Selection& selection_;
    size_t regions_ = 0;
    bool zones_functions_;
    bool surveys_;
    NamedPoints points_;
    std::vector<Zone> zones_;  // Regions, then latency points, then functions.
    std::vector<wire::ProbeRole> roles_ = {{}};
    std::map<const Module*, std::vector<uint8_t>> plans_;
    CallSurvey survey_;
    Nanos next_adoption_ = 0;
    wire::Session* session_ = nullptr;
};

}  // namespace fulcrum::collect
