// Streams the records of a recording, a chunk at a time.
#pragma once

#include <functional>

#include "base/files.h"
#include "recording/records.h"

namespace fulcrum::recording {

bool is_recording(const std::string& path);

class Reader {
public:
    // Throws Failure for a file that is missing, is not a recording or is from a newer release.
    explicit Reader(std::string path);

    // Stops quietly where the file is cut off or damaged. `advanced` gets the share of the file read so far.
    void read(Stream stream, const std::function<void(AnyRecord&)>& take,
              const std::function<void(double)>& advanced = {});

    // Whether reading has met bytes that are wrong, as opposed to missing.
    bool damaged() const { return damaged_; }
    const std::string& path() const { return path_; }

private:
    std::string path_;
    Descriptor file_;
    uint64_t size_ = 0;  // As it was on opening, so that every pass over a growing file sees the same.
    bool damaged_ = false;
};

}  // namespace fulcrum::recording
