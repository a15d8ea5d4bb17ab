// Sorts text that comes mixed into its tracks, in bounded memory, by way of a temporary file.
#pragma once

#include <vector>

#include "base/output.h"

namespace fulcrum::present {

class Spool {
public:
    // Both throw Failure.
    void add(size_t track, std::string_view text);
    void copy(size_t track, Output& output) const;

    size_t tracks() const { return tracks_.size(); }
    bool has(size_t track) const {
        return track < tracks_.size() && !(tracks_[track].held.empty() && tracks_[track].pieces.empty());
    }

private:
    struct Track {
        std::vector<std::pair<off_t, size_t>> pieces;
        std::string held;
    };

    void spill();

    std::vector<Track> tracks_;
    size_t held_ = 0;
    Descriptor file_;
    off_t end_ = 0;
};

}  // namespace fulcrum::present
