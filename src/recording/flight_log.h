// Which chunks of a file to keep when only the newest events are wanted.
//
// They stay in the file, not in memory, so that they survive fulcrum's death. Now and then the file is replaced, in one
// step, by a copy without the oldest.
#pragma once

#include <vector>

#include "base/files.h"
#include "wire/basics.h"

namespace fulcrum::recording {

class FlightLog {
public:
    enum class Keep : uint8_t { always, while_new, last_checkpoint, last_trim };

    FlightLog(uint64_t size, uint64_t written, Nanos origin);

    void add(uint64_t size, Keep keep);

    bool is_due() const { return end_ - end_after_drop_ >= size_ && is_over(); }
    bool is_over() const { return end_ + room_for_last > size_; }
    uint64_t file_size() const { return end_; }

    // Chooses what to drop. Returns the time before which events will be missing, if any will be.
    std::optional<Nanos> choose();

    // All of `file`, as it is. Returns 0 or an error number.
    int copy(const Descriptor& file, const Descriptor& into) const;

    // Replaces `file`, which is at `path`, by a copy of what is left. Returns 0 or an error number.
    int rewrite(Descriptor& file, const std::string& path);

private:
    // The notice of what was dropped, and the end.
    static constexpr uint64_t room_for_last = 128;

    struct Chunk {
        uint64_t offset;
        uint64_t size;
        Keep keep;
        Nanos written_at;
    };

    void drop_superseded();

    uint64_t size_;
    Nanos origin_;
    uint64_t end_ = 0;
    uint64_t end_after_drop_ = 0;
    std::vector<Chunk> chunks_;
};

}  // namespace fulcrum::recording
