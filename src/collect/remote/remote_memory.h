// Another process's memory, read a block at a time while it runs.
#pragma once

#include <tsl/robin_map.h>

#include <deque>

#include "base/pair_hash.h"
#include "collect/proc.h"
#include "unwind/memory.h"

namespace fulcrum::collect {

class RemoteMemory final : public unwind::Memory {
public:
    // Through any of its threads. The file is opened at the first read.
    explicit RemoteMemory(int tid) : tid_(tid) {}

    // Later reads see what has changed.
    void refresh();
    std::string text_at(uint64_t address, size_t size);

private:
    static constexpr size_t block_size = 2048;
    // With a word of the next, for a read that is not aligned.
    using Block = std::array<uint8_t, block_size + sizeof(uint64_t)>;

    bool read_elsewhere(uint64_t address, uint64_t& value) override;

    int tid_;
    std::optional<Descriptor> file_;
    std::deque<Block> blocks_;
    tsl::robin_map<uint64_t, unwind::Bytes, PairHash> by_start_;
};

}  // namespace fulcrum::collect
