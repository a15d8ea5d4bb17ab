// An injected runtime comes last in the loader's search, so it has to put its wrappers in place by itself.
#pragma once

namespace fulcrum::runtime {

// Both are for when all threads are gathered.
void bind_wrappers();
void unbind_wrappers();

}  // namespace fulcrum::runtime
