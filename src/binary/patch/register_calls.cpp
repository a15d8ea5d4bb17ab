#include "binary/patch/register_calls.h"

#include <set>

namespace fulcrum::binary {
const RegisterCalls::Effect& RegisterCalls::effect_of(uint32_t step) {
    const auto [entry, added] = effects_.try_emplace(step);
    if (added) entry->second = decode_effect(body_[step]);
    return entry->second;
}

const char* RegisterCalls::import_at(uint32_t call) {
    const int called = body_[call].flow == Flow::indirect_call && body_[call].field == 0 ? effect_of(call).called : -1;
    if (called < 0) return nullptr;
    const char* found = nullptr;
    std::set<std::pair<uint32_t, int>> seen;
    // Each is a step, and a register whose value before that step is wanted.
    for (std::vector<std::pair<uint32_t, int>> wanted = {{call, called}}; !wanted.empty();) {
        const auto [step, number] = wanted.back();
        wanted.pop_back();
        if (step == body_.entry()) return nullptr;
        std::vector<uint32_t> sources(body_.sources_of(step).begin(), body_.sources_of(step).end());
        if (step != 0 && body_.adjoins_next(step - 1) && !body_[step - 1].ends_flow() && !body_[step - 1].dead)
            sources.push_back(step - 1);
        for (const uint32_t source : sources) {
            if (!seen.emplace(source, number).second) continue;
            const Effect& effect = effect_of(source);
            if ((effect.writes >> number & 1) == 0 || effect.copied >= 0) {
                wanted.emplace_back(source, (effect.writes >> number & 1) == 0 ? number : effect.copied);
            } else if (effect.loaded == nullptr || (found != nullptr && found != effect.loaded)) {
                return nullptr;
            } else {
                found = effect.loaded;
            }
        }
    }
    return found;
}

}  // namespace fulcrum::binary
