#include "binary/patch/traced_set.h"

namespace fulcrum::binary {

const Part* TracedSet::traced_function_at(uint32_t address) const {
    const Part* part = map_.part_at(address);
    return part != nullptr && part->range.start == address && is_traced(*part) ? part : nullptr;
}

bool TracedSet::leads_nowhere_known(uint32_t target) const {
    const Part* callee = traced_function_at(target);
    if (callee != nullptr) return open_ended_[map_.index_of(*callee)];
    const Part* part = map_.part_at(target);
    return part == nullptr || !part->is_cold;
}

// A function that ends by jumping into code without probes is over only when its caller goes on.
void TracedSet::find_open_ended() {
    const auto jumps_indirectly = [&](const Part& part) {
        return is_traced(part) && any_part(part, [](const Part& one) { return one.jumps_indirectly; });
    };
    for_each_body(map_, jumps_indirectly, [&](const Part& part, const Body& body) {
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

const Part* TracedSet::open_ended_at(uint32_t address) const {
    const Part* callee = traced_function_at(address);
    return callee != nullptr && open_ended_[map_.index_of(*callee)] ? callee : nullptr;
}

bool TracedSet::needs_probes(const Part& function) const {
    const auto calls_open_ended = [&](const Part& part) {
        return std::ranges::any_of(part.calls, [&](uint32_t target) { return open_ended_at(target) != nullptr; });
    };
    const auto has_visit = [&](const Part& part) {
        const auto first = request_.visits.lower_bound(static_cast<uint32_t>(part.range.start));
        return first != request_.visits.end() && first->first < part.range.end;
    };
    if (request_.untouchable[function.owner]) return false;
    return is_traced(function) || is_hook(function.symbol) || any_part(function, calls_open_ended) ||
           any_part(function, has_visit);
}

}  // namespace fulcrum::binary
