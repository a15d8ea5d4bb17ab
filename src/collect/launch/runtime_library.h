#pragma once

#include "base/files.h"

namespace fulcrum::collect {

// The runtime that belongs to this fulcrum, wherever the two have been moved.
class RuntimeLibrary {
public:
    // The `wide` one also has the wrappers that only --io and --memory need. Throws Failure.
    explicit RuntimeLibrary(bool wide = false);

    const std::string& path() const { return path_; }

    // A path to it that LD_PRELOAD can hold.
    const std::string& preload_path() const { return preload_path_; }

private:
    std::string path_;
    std::string preload_path_;
    Descriptor file_;
};

}  // namespace fulcrum::collect
