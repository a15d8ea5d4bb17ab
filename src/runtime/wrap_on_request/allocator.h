#pragma once

namespace fulcrum::runtime {

// Only the wide runtime has it.
[[gnu::weak, gnu::visibility("hidden")]] void watch_allocator();

}  // namespace fulcrum::runtime
