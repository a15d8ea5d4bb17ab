// The functions of a module that a request asks for, and the others that need probes on their account.
#pragma once

#include "base/ahead.h"
#include "binary/patch/function_body.h"
#include "binary/patch/module_plan.h"

namespace fulcrum::binary {

using Body = std::shared_ptr<const FunctionBody>;

// Calls `use(part, body)`, in order of address, for each function that is `wanted`. That is asked from several threads.
template <class Wanted, class Use>
void for_each_body(const CodeMap& map, Wanted wanted, Use use) {
    const auto read = [&](size_t index) {
        const Part& part = map.parts()[index];
        return part.owner == index && wanted(part) ? std::make_shared<const FunctionBody>(map, part) : nullptr;
    };
    make_ahead(map.parts().size(), read, [&](size_t index, const Body& body) {
        if (body) use(map.parts()[index], body);
    });
}

class TracedSet {
public:
    TracedSet(const CodeMap& map, const PlanRequest& request)
        : map_(map), request_(request), open_ended_(map.parts().size()) {
        find_open_ended();
    }

    bool is_traced(const Part& part) const { return request_.traced[map_.index_of(part)]; }
    uint32_t id_of(const Part& part) const {
        return request_.ids.empty() ? request_.first_id + map_.index_of(part) : request_.ids[map_.index_of(part)];
    }
    bool needs_probes(const Part& function) const;

    // Each is null unless such a function begins at `address`.
    const Part* traced_function_at(uint32_t address) const;
    const Part* open_ended_at(uint32_t address) const;

private:
    // The function's own part and its cold ones.
    template <class Test>
    bool any_part(const Part& function, Test test) const {
        return test(function) ||
               std::ranges::any_of(function.cold_parts, [&](uint32_t cold) { return test(map_.parts()[cold]); });
    }

    bool leads_nowhere_known(uint32_t target) const;
    void find_open_ended();

    const CodeMap& map_;
    const PlanRequest& request_;
    std::vector<bool> open_ended_;
};

}  // namespace fulcrum::binary
