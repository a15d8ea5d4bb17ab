#include "binary/patch/function_probes.h"

#include "binary/frame_size.h"
#include "binary/patch/register_calls.h"
#include "wire/trace/ring.h"

namespace fulcrum::binary {
namespace {

using wire::Probe;
using wire::probe_word;

constexpr std::string_view loader_hook = "_dl_debug_state";
constexpr std::string_view catch_hook = "__cxa_begin_catch";

}  // namespace

bool is_hook(const char* symbol) {
    if (symbol == nullptr || symbol[0] != '_') return false;
    return symbol == loader_hook || symbol == catch_hook;
}

// A call cannot move, but it can be sent through its probes.
bool Draft::add(uint32_t step, ProbeCall probe) {
    const bool diverts = can_divert(body[step]);
    if (!diverts && !windows.cover(step)) return false;
    if (diverts && probe.when != ProbeCall::on_leaving)
        probe.word = wire::with_pushed(probe.word, unwind::pushed_by_call);
    probes.emplace(step, probe);
    return true;
}

uint32_t FunctionProbes::import_id(const char* symbol) {
    if (symbol == nullptr || !request_.library_calls) return 0;
    const auto [entry, added] = import_ids_.try_emplace(symbol, 0);
    if (added && request_.library_calls(symbol)) {
        entry->second = static_cast<uint32_t>(request_.first_id + map_.parts().size() + plan_.imports.size());
        plan_.imports.push_back(symbol);
    }
    return entry->second;
}

bool FunctionProbes::add_exit(Draft& draft, uint32_t step, uint32_t id) {
    const auto add = [&](uint32_t word, uint32_t owner, wire::ProbeRoutine routine = wire::ProbeRoutine::with_stack) {
        return draft.add(step, {ProbeCall::on_leaving, word, owner, routine});
    };
    if (draft.body[step].flow == Flow::leave) return add(probe_word(Probe::exit), id);
    const Destination destination = map_.linkage().destination_of(draft.body[step]);
    const Part* callee = traced_.traced_function_at(destination.address);
    const uint32_t import = import_id(destination.imported);
    return (callee != nullptr || add(probe_word(Probe::return_address), id, wire::ProbeRoutine::with_return_address)) &&
           add(probe_word(Probe::tail, callee != nullptr ? traced_.id_of(*callee) : 0), id) &&
           (import == 0 || add(probe_word(Probe::library_jump, import), import));
}

bool FunctionProbes::add_at_entry(Draft& draft, const ProbeCall& probe) {
    const uint32_t entry = draft.body.entry();
    if (!draft.add(entry, probe)) return false;
    return draft.windows.covers(entry) ? draft.windows.redirect_branches_to(entry)
                                       : draft.body.sources_of(entry).empty();
}

// Where a call comes too soon to leave room for a jump, the way to it can have the probe.
bool FunctionProbes::add_at_first_call(Draft& draft, ProbeCall probe) const {
    const FunctionBody& body = draft.body;
    uint32_t call = body.entry();
    while (body[call].flow == Flow::next && body.adjoins_next(call) && !body.is_target(call + 1)) ++call;
    const std::span<const uint8_t> prologue = code_in(map_.file(), {body[body.entry()].address, body[call].address});
    if (!can_divert(body[call]) || !body.sources_of(body.entry()).empty() || prologue.size() >= long_jump_size)
        return false;
    const uint64_t pushed = least_frame_size({prologue.data(), prologue.size(), 0}) - unwind::pushed_by_call;
    probe.word = wire::with_pushed(probe.word, static_cast<uint32_t>(pushed));
    return pushed % sizeof(uint64_t) == 0 && pushed < wire::most_pushed && draft.add(call, probe);
}

// Where a return comes too soon after a call to leave room for a jump, that call can be told as a tail call.
bool FunctionProbes::add_exit_at_last_call(Draft& draft, uint32_t exit, uint32_t id) const {
    const FunctionBody& body = draft.body;
    uint32_t pushed = 0;
    uint32_t step = exit;
    for (; step != 0 && body.adjoins_next(step - 1) && !body.is_target(step); --step) {
        const bool pops = body[step - 1].hint == Hint::pops;
        if (!pops && body[step - 1].flow != Flow::nop) return false;
        pushed += pops ? sizeof(uint64_t) : 0;
    }
    if (body[exit].flow != Flow::leave || step == 0 || !body.sources_of(step).empty() || !can_divert(body[step - 1]) ||
        pushed >= wire::most_pushed)
        return false;
    const Part* callee = traced_.traced_function_at(map_.linkage().destination_of(body[step - 1]).address);
    const uint32_t word = probe_word(Probe::tail, callee != nullptr ? traced_.id_of(*callee) : 0);
    // With the return address of the call.
    return draft.add(step - 1, {ProbeCall::on_leaving, wire::with_pushed(word, pushed + sizeof(uint64_t)), id});
}

Obstacle FunctionProbes::add_entry_and_exits(Draft& draft, uint32_t id, bool is_last_try) {
    const ProbeCall entry = {ProbeCall::on_entry, probe_word(Probe::entry, id), id};
    if (!add_at_entry(draft, entry) && !add_at_first_call(draft, entry)) return Obstacle::no_room_at_entry;
    // A causal run, which has ids of its own, would take that call for the end.
    const bool may_end_with_call = is_last_try && request_.ids.empty();
    for (uint32_t step = 0; step < draft.body.size(); ++step) {
        if (draft.body[step].exits && !add_exit(draft, step, id) &&
            !(may_end_with_call && add_exit_at_last_call(draft, step, id)))
            return Obstacle::no_room_at_exit;
    }
    return Obstacle::none;
}

// The probe does no harm on other paths, so where there is no room it may come a few instructions later.
bool FunctionProbes::watch_return(Draft& draft, uint32_t call, uint32_t id) {
    constexpr int most_steps = 6;
    const FunctionBody& body = draft.body;
    const uint32_t word = wire::with_pushed(probe_word(Probe::resume), sizeof(uint64_t) - unwind::pushed_by_call);
    uint32_t step = body.adjoins_next(call) ? call + 1 : FunctionBody::none;
    for (int tried = 0; tried < most_steps && step != FunctionBody::none; ++tried) {
        if (draft.add(step, {ProbeCall::before, word, id})) return true;
        const bool goes_on = (body[step].flow == Flow::next || body[step].flow == Flow::nop) && body.adjoins_next(step);
        step = goes_on ? step + 1 : body[step].flow == Flow::jump ? body[step].goes_to : FunctionBody::none;
    }
    return false;
}

void FunctionProbes::add_call_probes(Draft& draft, bool traced) {
    RegisterCalls register_calls(map_, draft.body);
    for (uint32_t step = 0; step < draft.body.size(); ++step) {
        const FunctionBody::Step& call = draft.body[step];
        if (!call.calls()) continue;
        if (const uint32_t id = traced && request_.library_calls ? import_id(register_calls.import_at(step)) : 0) {
            if (!can_divert(call) && !draft.windows.cover_call(step)) continue;
            const Probe probe = watch_return(draft, step, id) ? Probe::library_call : Probe::library_jump;
            draft.probes.emplace(step, ProbeCall{ProbeCall::on_leaving, probe_word(probe, id), id});
            continue;
        }
        const Destination destination = map_.linkage().destination_of(call);
        if (const Part* callee = traced_.open_ended_at(destination.address)) {
            if (watch_return(draft, step, traced_.id_of(*callee)))
                plan_.watched_returns[call.end()] = traced_.id_of(*callee);
        } else if (const uint32_t id = traced && can_divert(call) ? import_id(destination.imported) : 0) {
            const Probe probe = watch_return(draft, step, id) ? Probe::library_call : Probe::library_jump;
            draft.add(step, {ProbeCall::on_leaving, probe_word(probe, id), id});
        }
    }
}

// A later instruction does as well, as long as nothing else leads to it.
bool FunctionProbes::add_in_same_run(Draft& draft, uint32_t step, const ProbeCall& probe) {
    const FunctionBody& body = draft.body;
    for (; !draft.add(step, probe); ++step) {
        const bool goes_on = body[step].flow == Flow::next || body[step].flow == Flow::nop || body[step].calls();
        if (!goes_on || !body.adjoins_next(step) || body.is_target(step + 1)) return false;
    }
    return true;
}

bool FunctionProbes::add_visits(Draft& draft) {
    bool all = true;
    for (uint32_t step = 0; step < draft.body.size() && !request_.visits.empty(); ++step) {
        for (auto [next, end] = request_.visits.equal_range(draft.body[step].address); next != end; ++next) {
            const auto [id, is_call] = next->second;
            const ProbeCall probe = {is_call ? ProbeCall::on_entry : ProbeCall::before, probe_word(Probe::visit, id),
                                     id};
            const bool placed = is_call ? add_at_entry(draft, probe) || add_at_first_call(draft, probe)
                                        : add_in_same_run(draft, step, probe);
            placed ? void(plan_.visits_placed.insert(next->first)) : void(plan_.visits_placed.erase(next->first));
            all = all && placed;
        }
    }
    return all;
}

void FunctionProbes::add_hook(Draft& draft, std::string_view symbol) {
    if (symbol == catch_hook)
        add_at_entry(draft, {ProbeCall::on_entry, wire::with_pushed(probe_word(Probe::resume), sizeof(uint64_t))});
    if (symbol == loader_hook)
        plan_.hooks_loader = add_at_entry(draft, {ProbeCall::on_entry, 0, 0, wire::ProbeRoutine::loader_changed});
}

}  // namespace fulcrum::binary
