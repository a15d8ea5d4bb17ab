// Streams the records of a recording, a chunk at a time.
#pragma once

#include <functional>

#include "base/files.h"
#include "recording/records.h"

namespace fulcrum::recording {

bool is_recording(const std::string& path);

// A recording: a whole file, or a stretch of a bundle.
struct Location {
    std::string path;
    uint64_t start = 0;
    uint64_t end = UINT64_MAX;
};

class Reader {
public:
    // Throws Failure for a file that is missing, is not a recording or is from a newer release.
    explicit Reader(const Location& location);

    // The file itself, unless it is a bundle.
    std::vector<Location> parts() const;

    // Stops quietly where the file is cut off or damaged. `advanced` gets the share of the file read so far.
    void read(Stream stream, const std::function<void(AnyRecord&)>& take,
              const std::function<void(double)>& advanced = {});

    // Only the stream's next chunk from `offset`, which starts as 0. False if there is none.
    bool read_chunk(Stream stream, uint64_t& offset, const std::function<void(AnyRecord&)>& take);

    // Whether reading has met bytes that are wrong, as opposed to missing.
    bool damaged() const { return damaged_; }
    const std::string& path() const { return path_; }

private:
    std::string path_;
    Descriptor file_;
    uint64_t start_;
    bool is_bundle_ = false;
    uint64_t end_ = 0;          // As it was on opening, so that every pass over a growing file sees the same.
    uint64_t whole_until_ = 0;  // No chunk before here is missing.
    bool damaged_ = false;
};

}  // namespace fulcrum::recording
