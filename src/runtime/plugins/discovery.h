// Noticing the libraries that have plugins, at the moments when one may be loaded.
#pragma once

namespace fulcrum::runtime {

// For a process that is being attached to.
void meet_loaded_libraries();

}  // namespace fulcrum::runtime
