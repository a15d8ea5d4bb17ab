// A recording's blocks of MPI calls, one at a time.
#pragma once

#include <deque>

#include "recording/reader.h"

namespace fulcrum::analysis {

// Its file is open only for a moment, since there may be more ranks than descriptors.
class BlockQueue {
public:
    const recording::MpiBlock* front(const recording::Location& location) {
        const auto keep = [&](recording::AnyRecord& record) {
            if (auto* block = std::get_if<recording::MpiBlock>(&record)) blocks_.push_back(std::move(*block));
        };
        while (blocks_.empty() && recording::Reader(location).read_chunk(recording::Stream::messages, offset_, keep)) {
        }
        return blocks_.empty() ? nullptr : &blocks_.front();
    }

    void pop() { blocks_.pop_front(); }

private:
    uint64_t offset_ = 0;
    std::deque<recording::MpiBlock> blocks_;
};

}  // namespace fulcrum::analysis
