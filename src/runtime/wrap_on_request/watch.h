// Starts the wrappers that only some builds of the runtime have. Each is null in the others.
#pragma once

namespace fulcrum::runtime {

[[gnu::weak, gnu::visibility("hidden")]] void watch_allocator();
[[gnu::weak, gnu::visibility("hidden")]] void watch_streams(bool is_wanted);
// `interpreter` is any address in it.
[[gnu::weak, gnu::visibility("hidden")]] void watch_python_arenas(const void* interpreter);

}  // namespace fulcrum::runtime
