#include "collect/source.h"

#include "collect/module_code.h"

namespace fulcrum::collect {

SharedRings Run::share_plan(std::span<const uint8_t> plan, const Process& first) const {
    if (plan.empty()) return {};
    const std::optional<SharedRings> shared = server->share(plan);
    if (!shared) warn_of_missing_probes(recorder, first.name, wire::ModuleProblem::no_room);
    return shared.value_or(SharedRings());
}

}  // namespace fulcrum::collect
