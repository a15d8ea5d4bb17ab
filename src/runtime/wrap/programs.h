#pragma once

namespace fulcrum::runtime {

// execve with the runtime put back, for the wrappers that have the same meaning under another name.
int exec_path(const char* path, char* const* arguments, char* const* environment);

}  // namespace fulcrum::runtime
