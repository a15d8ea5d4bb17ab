// Starts the wrappers that only some builds of the runtime have. Each is null in the others.
#pragma once

namespace fulcrum::runtime {

[[gnu::weak, gnu::visibility("hidden")]] void watch_allocator();
[[gnu::weak, gnu::visibility("hidden")]] void watch_streams(bool is_wanted);

}  // namespace fulcrum::runtime
