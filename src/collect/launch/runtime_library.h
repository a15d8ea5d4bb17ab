#pragma once

#include <cstdint>

#include "base/files.h"

namespace fulcrum::collect {

// The runtime that belongs to this fulcrum, wherever the two have been moved.
class RuntimeLibrary {
public:
    // They differ in their wrappers: `wide` has those of --io and --memory, and `causal`, which explain uses too, those
    // of external waits. `plain` and `causal` also come with those of the heap profile.
    enum Kind : uint8_t { plain, wide, causal };

    // Throws Failure.
    explicit RuntimeLibrary(Kind kind = plain, bool samples_heap = false);

    const std::string& path() const { return path_; }
    // Which holds the plugins too.
    std::string folder() const { return path_.substr(0, path_.rfind('/')); }

    // A path to it that LD_PRELOAD can hold.
    const std::string& preload_path() const { return preload_path_; }

private:
    std::string path_;
    std::string preload_path_;
    Descriptor file_;
};

}  // namespace fulcrum::collect
