#include "collect/causal/causal_run.h"

#include "base/clock.h"
#include "collect/causal/causal_mode.h"
#include "collect/launch/ring_reader.h"

namespace fulcrum::collect {

CausalRun::CausalRun(Run& run) : run_(run), mode_(*run.causal) {
    run.rings->answer_requests();
    run.server->session().causal.peers.has_outer_pipes = run.options.pid != 0;
}

void CausalRun::admit(const Process& process) {
    run_.server->session().causal.peers.pids.add(static_cast<uint16_t>(process.own_pid));
}

SharedRings CausalRun::plan_for(const Module& module, bool is_program, const Process& first) {
    return run_.share_plan(mode_.plan_for(module, is_program), first);
}

Nanos CausalRun::wake_for(std::vector<pollfd>& watched) const {
    mode_.add_to_poll(watched);
    return next_step_;
}

void CausalRun::step(Nanos /*now*/, bool /*has_drained*/) { next_step_ = mode_.step(read_clock()); }

template <class Count>
bool CausalRun::take(const RingEvent& /*from*/, const Count& count, std::string_view targets) {
    std::array<uint32_t, wire::Targets::capacity> ids = {};
    if (targets.size() > sizeof ids) return false;
    std::memcpy(ids.data(), targets.data(), targets.size());
    mode_.count(count, std::span(ids).first(targets.size() / sizeof ids[0]));
    return true;
}

bool CausalRun::take(const RingEvent& event) {
    return take_as<wire::Counted, wire::Sighted, wire::FramesMet, wire::RegionMet, wire::PythonCodeSeen,
                   wire::KernelMet>(event, [&](const auto& fixed, auto rest) { return take(event, fixed, rest); });
}

// Naming a frame is what makes it a target.
bool CausalRun::take(const RingEvent& from, const wire::FramesMet& /*event*/, std::string_view frames) {
    for (size_t i = 0; i < frame_count(frames); ++i) run_.rings->id_of(from, frame_in(frames, i));
    return true;
}

bool CausalRun::take(const RingEvent& from, const wire::RegionMet& event, std::string_view name) {
    const std::string whole = run_.recorder.name_after_code(name, from.ring.module_of(event.code), event.code.address);
    answer_about_plan(*from.ring.memory, {0, mode_.zone_of_region(whole)});
    return true;
}

bool CausalRun::take(const RingEvent& from, const wire::PythonCodeSeen& event, std::string_view /*code*/) {
    const auto& functions = from.ring.python_functions;
    if (event.number >= functions.size() || functions[event.number] == nullptr) return false;
    mode_.meet(*functions[event.number]);
    return true;
}

bool CausalRun::take(const RingEvent& /*from*/, const wire::KernelMet& /*event*/, std::string_view name) {
    mode_.meet_kernel(std::string(name));
    return true;
}

}  // namespace fulcrum::collect
