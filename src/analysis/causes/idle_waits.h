// Sets apart the waits in which a thread is only parked until there is work.
#pragma once

#include <functional>

#include "analysis/causes/stack_traits.h"

namespace fulcrum::analysis {

class IdleWaits {
public:
    IdleWaits(const Symbols& symbols, StackTraits& traits) : symbols_(symbols), traits_(traits) {}

    void take(const Sample& sample);
    // Judges those taken so far, before their stacks are forgotten.
    void for_each(const std::function<void(uint32_t thread, uint32_t stack, Nanos time)>& visit);

private:
    enum class Kind : uint8_t { team, signal, request };
    struct Wait {
        Kind kind;
        Nanos time = 0;
    };

    const Symbols& symbols_;
    StackTraits& traits_;
    std::map<std::pair<uint32_t, uint32_t>, Wait> waits_;  // By stack and thread.
};

}  // namespace fulcrum::analysis
