#pragma once

#include "recording/writer.h"

namespace fulcrum::recording {

// Gathers additions to tallies, in rising order, into records that fit a chunk.
class TallyWriter {
public:
    explicit TallyWriter(Writer& writer) : writer_(writer) {}

    void add(uint64_t tally, uint64_t amount) {
        constexpr size_t most_per_record = 50'000;
        if (amount == 0) return;
        record_.steps.push_back(tally - std::exchange(last_, tally));
        record_.amounts.push_back(amount);
        if (record_.steps.size() == most_per_record) flush();
    }

    void flush() {
        if (!record_.steps.empty()) writer_.write(std::exchange(record_, {}));
        last_ = 0;
    }

private:
    Writer& writer_;
    Tallied record_;
    uint64_t last_ = 0;
};

}  // namespace fulcrum::recording
