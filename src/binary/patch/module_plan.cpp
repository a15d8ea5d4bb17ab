#include "binary/patch/module_plan.h"

#include "base/ahead.h"
#include "binary/frame_size_x86_64.h"
#include "binary/patch/trampolines_x86_64.h"
#include "wire/trace/ring.h"

namespace fulcrum::binary {
namespace {

using wire::Probe;
using wire::probe_word;

constexpr std::string_view loader_hook = "_dl_debug_state";
constexpr std::string_view catch_hook = "__cxa_begin_catch";

class Planner {
public:
    Planner(const CodeMap& map, const PlanRequest& request)
        : map_(map), request_(request), trampolines_(map.file()), open_ended_(map.parts().size()) {
        plan_.obstacles.resize(map.parts().size());
    }

    ModulePlan run() {
        find_open_ended();
        for_each_body([&](const Part& part) { return needs_probes(part); },
                      [&](const Part& part, const Body& body) { plan_function(part, body); });
        while (!waiting_.empty()) move_on(0);
        for (const auto& [index, draft] : lenders_) trampolines_.add(draft.body, draft.windows, draft.probes);
        plan_.bytes = trampolines_.finish();
        return std::move(plan_);
    }

private:
    using Body = std::shared_ptr<const FunctionBody>;

    struct Draft {
        Body kept;
        Windows windows;
        const FunctionBody& body = *kept;
        ProbeCalls probes = {};

        // A call cannot move, but it can be sent through its probes.
        bool add(uint32_t step, ProbeCall probe) {
            const bool diverts = can_divert(body[step]);
            if (!diverts && !windows.cover(step)) return false;
            if (diverts && probe.when != ProbeCall::on_leaving)
                probe.word = wire::with_pushed(probe.word, sizeof(uint64_t));
            probes.emplace(step, probe);
            return true;
        }
    };

    bool is_traced(const Part& part) const { return request_.traced[map_.index_of(part)]; }
    uint32_t id_of(const Part& part) const { return request_.first_id + map_.index_of(part); }

    const Part* traced_function_at(uint32_t address) const {
        const Part* part = map_.part_at(address);
        return part != nullptr && part->range.start == address && is_traced(*part) ? part : nullptr;
    }

    // The function's own part and its cold ones.
    template <class Test>
    bool any_part(const Part& function, Test test) const {
        return test(function) ||
               std::ranges::any_of(function.cold_parts, [&](uint32_t cold) { return test(map_.parts()[cold]); });
    }

    template <class Wanted, class Use>
    void for_each_body(Wanted wanted, Use use) const {
        const auto read = [&](size_t index) {
            const Part& part = map_.parts()[index];
            return part.owner == index && wanted(part) ? std::make_shared<const FunctionBody>(map_, part) : nullptr;
        };
        make_ahead(map_.parts().size(), read, [&](size_t index, const Body& body) {
            if (body) use(map_.parts()[index], body);
        });
    }

    bool leads_nowhere_known(uint32_t target) const {
        const Part* callee = traced_function_at(target);
        if (callee != nullptr) return open_ended_[map_.index_of(*callee)];
        const Part* part = map_.part_at(target);
        return part == nullptr || !part->is_cold;
    }

    // A function that ends by jumping into code without probes is over only when its caller goes on.
    void find_open_ended() {
        const auto jumps_indirectly = [&](const Part& part) {
            return is_traced(part) && any_part(part, [](const Part& one) { return one.jumps_indirectly; });
        };
        for_each_body(jumps_indirectly, [&](const Part& part, const Body& body) {
            open_ended_[map_.index_of(part)] = std::ranges::any_of(body->steps(), [](const FunctionBody::Step& step) {
                return step.exits && step.flow == Flow::indirect_jump && step.field == 0;
            });
        });
        for (bool changed = true; std::exchange(changed, false);) {
            for (const Part& part : map_.parts()) {
                const auto leaves = [&](uint32_t target) {
                    const Part* into = map_.part_at(target);
                    return (into == nullptr || into->owner != part.owner) && leads_nowhere_known(target);
                };
                if (!is_traced(part) || open_ended_[map_.index_of(part)] ||
                    !any_part(part, [&](const Part& one) { return std::ranges::any_of(one.jumps, leaves); }))
                    continue;
                open_ended_[map_.index_of(part)] = changed = true;
            }
        }
    }

    const Part* open_ended_at(uint32_t address) const {
        const Part* callee = traced_function_at(address);
        return callee != nullptr && open_ended_[map_.index_of(*callee)] ? callee : nullptr;
    }

    bool needs_probes(const Part& function) const {
        const auto calls_open_ended = [&](const Part& part) {
            return std::ranges::any_of(part.calls, [&](uint32_t target) { return open_ended_at(target) != nullptr; });
        };
        if (request_.untouchable[function.owner]) return false;
        return is_traced(function) || is_hook(function.symbol) || any_part(function, calls_open_ended);
    }

    uint32_t import_id(const char* symbol) {
        if (symbol == nullptr || !request_.library_calls) return 0;
        const auto [entry, added] = import_ids_.try_emplace(symbol, 0);
        if (added && request_.library_calls(symbol)) {
            entry->second = static_cast<uint32_t>(request_.first_id + map_.parts().size() + plan_.imports.size());
            plan_.imports.push_back(symbol);
        }
        return entry->second;
    }

    bool add_exit(Draft& draft, uint32_t step, uint32_t id) {
        const auto add = [&](uint32_t word, uint32_t owner,
                             wire::ProbeRoutine routine = wire::ProbeRoutine::with_stack) {
            return draft.add(step, {ProbeCall::on_leaving, word, owner, routine});
        };
        if (draft.body[step].flow == Flow::leave) return add(probe_word(Probe::exit), id);
        const Destination destination = map_.linkage().destination_of(draft.body[step]);
        const Part* callee = traced_function_at(destination.address);
        const uint32_t import = import_id(destination.imported);
        return (callee != nullptr ||
                add(probe_word(Probe::return_address), id, wire::ProbeRoutine::with_return_address)) &&
               add(probe_word(Probe::tail, callee != nullptr ? id_of(*callee) : 0), id) &&
               (import == 0 || add(probe_word(Probe::library_jump, import), import));
    }

    static bool add_at_entry(Draft& draft, const ProbeCall& probe) {
        const uint32_t entry = draft.body.entry();
        if (!draft.add(entry, probe)) return false;
        return draft.windows.covers(entry) ? draft.windows.redirect_branches_to(entry)
                                           : draft.body.sources_of(entry).empty();
    }

    // Where a call comes too soon to leave room for a jump, the way to it can have the probe.
    bool add_at_first_call(Draft& draft, ProbeCall probe) const {
        const FunctionBody& body = draft.body;
        uint32_t call = body.entry();
        while (body[call].flow == Flow::next && body.adjoins_next(call) && !body.is_target(call + 1)) ++call;
        const std::span<const uint8_t> prologue =
            code_in(map_.file(), {body[body.entry()].address, body[call].address});
        if (!can_divert(body[call]) || !body.sources_of(body.entry()).empty() || prologue.size() >= long_jump_size)
            return false;
        const uint64_t pushed = least_frame_size({prologue.data(), prologue.size(), 0}) - sizeof(uint64_t);
        probe.word = wire::with_pushed(probe.word, static_cast<uint32_t>(pushed));
        return pushed % sizeof(uint64_t) == 0 && pushed < wire::most_pushed && draft.add(call, probe);
    }

    Obstacle add_entry_and_exits(Draft& draft, uint32_t id) {
        const ProbeCall entry = {ProbeCall::on_entry, probe_word(Probe::entry, id), id};
        if (!add_at_entry(draft, entry) && !add_at_first_call(draft, entry)) return Obstacle::no_room_at_entry;
        for (uint32_t step = 0; step < draft.body.size(); ++step) {
            if (draft.body[step].exits && !add_exit(draft, step, id)) return Obstacle::no_room_at_exit;
        }
        return Obstacle::none;
    }

    // The probe does no harm on other paths, so where there is no room it may come a few instructions later.
    static bool watch_return(Draft& draft, uint32_t call, uint32_t id) {
        constexpr int most_steps = 6;
        const FunctionBody& body = draft.body;
        uint32_t step = body.adjoins_next(call) ? call + 1 : FunctionBody::none;
        for (int tried = 0; tried < most_steps && step != FunctionBody::none; ++tried) {
            if (draft.add(step, {ProbeCall::before, probe_word(Probe::resume), id})) return true;
            const bool goes_on =
                (body[step].flow == Flow::next || body[step].flow == Flow::nop) && body.adjoins_next(step);
            step = goes_on ? step + 1 : body[step].flow == Flow::jump ? body[step].goes_to : FunctionBody::none;
        }
        return false;
    }

    void add_call_probes(Draft& draft, bool traced) {
        for (uint32_t step = 0; step < draft.body.size(); ++step) {
            const FunctionBody::Step& call = draft.body[step];
            if (!call.calls()) continue;
            const Destination destination = map_.linkage().destination_of(call);
            if (const Part* callee = open_ended_at(destination.address)) {
                if (watch_return(draft, step, id_of(*callee))) plan_.watched_returns[call.end()] = id_of(*callee);
            } else if (const uint32_t id = traced && can_divert(call) ? import_id(destination.imported) : 0) {
                const Probe probe = watch_return(draft, step, id) ? Probe::library_call : Probe::library_jump;
                draft.add(step, {ProbeCall::on_leaving, probe_word(probe, id), id});
            }
        }
    }

    void add_hook(Draft& draft, std::string_view symbol) {
        if (symbol == catch_hook)
            add_at_entry(draft, {ProbeCall::on_entry, wire::with_pushed(probe_word(Probe::resume), sizeof(uint64_t))});
        if (symbol == loader_hook)
            plan_.hooks_loader = add_at_entry(draft, {ProbeCall::on_entry, 0, 0, wire::ProbeRoutine::loader_changed});
    }

    // Returns why the function's own probes were left out.
    Obstacle fill(std::optional<Draft>& draft, const Part& function, const Body& body,
                  const Windows::Lender& neighbours) {
        const auto begin = [&] {
            draft.emplace(Draft{body, Windows(*body, neighbours)});
            if (is_hook(function.symbol)) add_hook(*draft, function.symbol);
        };
        begin();
        const Obstacle obstacle = is_traced(function) ? add_entry_and_exits(*draft, id_of(function)) : Obstacle::none;
        if (obstacle != Obstacle::none) begin();
        // One that failed alone gets another try.
        if (obstacle == Obstacle::none || neighbours)
            add_call_probes(*draft, is_traced(function) && obstacle == Obstacle::none);
        return obstacle;
    }

    void plan_function(const Part& function, const Body& body) {
        Obstacle& obstacle = plan_.obstacles[map_.index_of(function)];
        if ((obstacle = body->obstacle()) != Obstacle::none) return;
        Waiting& added = waiting_.emplace_back(Waiting{&function});
        obstacle = fill(added.draft, function, body, {});
        added.is_settled = obstacle == Obstacle::none;
        move_on(neighbourhood);
    }

    // Unoptimised code has no padding, and its small functions have no bytes to spare.
    uint32_t hop_near(uint32_t from) {
        constexpr uint32_t reach = 128;
        for (Waiting& other : waiting_) {
            if (const uint32_t hop = other.is_settled && other.draft ? other.draft->windows.lend_hop(from) : 0)
                return hop;
        }
        for (uint32_t address = from - std::min(from, reach); address < from + reach; ++address) {
            const Part* part = map_.part_at(address);
            if (part == nullptr) continue;
            address = static_cast<uint32_t>(part->range.end - 1);
            if (part->is_cold || request_.untouchable[part->owner] || needs_probes(*part)) continue;
            auto lender = lenders_.find(part->owner);
            if (lender == lenders_.end()) {
                const Body body = std::make_shared<const FunctionBody>(map_, *part);
                if (body->obstacle() != Obstacle::none) continue;
                lender = lenders_.emplace(part->owner, Draft{body, Windows(*body)}).first;
            }
            if (const uint32_t hop = lender->second.windows.lend_hop(from)) return hop;
        }
        return 0;
    }

    // Functions wait to be written until those around them have had the chance to borrow from them.
    void move_on(size_t to_keep) {
        for (size_t i = 0; i + to_keep / 2 < waiting_.size(); ++i) {
            Waiting& next = waiting_[i];
            if (next.is_settled || !next.draft) continue;
            const Body body = next.draft->kept;
            plan_.obstacles[next.function->owner] =
                fill(next.draft, *next.function, body, [this](uint32_t from) { return hop_near(from); });
            next.is_settled = true;
        }
        if (waiting_.size() <= to_keep) return;
        if (const std::optional<Draft>& draft = waiting_.front().draft)
            trampolines_.add(draft->body, draft->windows, draft->probes);
        waiting_.pop_front();
    }

    struct Waiting {
        const Part* function;
        std::optional<Draft> draft = {};
        bool is_settled = false;
    };
    static constexpr size_t neighbourhood = 24;

    const CodeMap& map_;
    const PlanRequest& request_;
    Trampolines trampolines_;
    ModulePlan plan_;
    std::vector<bool> open_ended_;
    std::deque<Waiting> waiting_;
    std::map<uint32_t, Draft> lenders_;  // Functions that have no probes of their own.
    std::unordered_map<std::string_view, uint32_t> import_ids_;
};

}  // namespace

bool is_hook(const char* symbol) {
    if (symbol == nullptr || symbol[0] != '_') return false;
    return symbol == loader_hook || symbol == catch_hook;
}

ModulePlan plan_module(const CodeMap& map, const PlanRequest& request) { return Planner(map, request).run(); }

}  // namespace fulcrum::binary
