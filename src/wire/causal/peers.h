// What tells a peer inside the run, which pauses by itself, from one outside, whose waits must be paused for it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace fulcrum::wire {

// Numbers that are equal in their low 16 bits count as one.
class SmallSet {
public:
    void add(uint16_t number) {
        if (!has(number)) words_[number / 64].fetch_or(uint64_t{1} << number % 64, std::memory_order_relaxed);
    }
    bool has(uint16_t number) const {
        return (words_[number / 64].load(std::memory_order_relaxed) >> number % 64 & 1) != 0;
    }

private:
    std::array<std::atomic<uint64_t>, 1024> words_;
};

struct Peers {
    SmallSet pids;
    SmallSet ports;
    SmallSet pipe_ends;                        // Of named pipes: twice the inode, and 1 more for the end that writes.
    std::atomic<uint64_t> last_open;           // When any thread last began to open a file.
    std::array<uint64_t, 3> inherited_inodes;  // Of fulcrum's own standard streams.
    bool has_outer_pipes;                      // Without names, from before the run.
};

}  // namespace fulcrum::wire
