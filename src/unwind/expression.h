// The DWARF expressions that unwind rules use: PLT entries, signal frames and realigned stacks.
#pragma once

#include <optional>

#include "unwind/space.h"

namespace fulcrum::unwind {

std::optional<uint64_t> evaluate(const Rule& rule, const Registers& registers, Space& space,
                                 std::optional<uint64_t> pushed_first);

}  // namespace fulcrum::unwind
