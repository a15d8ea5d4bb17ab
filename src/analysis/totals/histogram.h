// Durations in buckets that are at most 3% wide, so that percentiles take the same memory for any number of calls.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "wire/basics.h"

namespace fulcrum::analysis {

class Histogram {
public:
    [[gnu::always_inline]] void add(Nanos duration) {
        const size_t bucket = bucket_of(duration);
        if (bucket - first_ >= counts_.size()) widen_to(bucket);
        ++counts_[bucket - first_];

        least_ = std::min(least_, duration);
        most_ = std::max(most_, duration);
    }

    uint64_t count() const { return std::accumulate(counts_.begin(), counts_.end(), uint64_t{0}); }

    // The least duration that `percent` of them do not exceed.
    Nanos percentile(unsigned percent) const {
        uint64_t left = (count() * percent + 99) / 100;
        if (left >= count()) return most_;
        size_t index = 0;
        for (; counts_[index] < left; ++index) left -= counts_[index];
        return std::clamp((start_of(first_ + index) + start_of(first_ + index + 1) - 1) / 2, least_, most_);
    }

private:
    static constexpr unsigned fine_bits = 5;

    static size_t bucket_of(Nanos duration) {
        const unsigned shift = std::bit_width(duration >> (fine_bits + 1));
        return (size_t{shift} << fine_bits) + (duration >> shift);
    }

    static Nanos start_of(size_t bucket) {
        const size_t shift = saturating_sub(bucket >> fine_bits, 1);
        return (bucket - (shift << fine_bits)) << shift;
    }

    [[gnu::noinline]] void widen_to(size_t bucket) {
        if (counts_.empty()) first_ = bucket;
        counts_.insert(counts_.begin(), saturating_sub(first_, bucket), 0);
        first_ = std::min(first_, bucket);
        counts_.resize(std::max(counts_.size(), bucket - first_ + 1));
    }

    size_t first_ = 0;
    std::vector<uint64_t> counts_;

    Nanos least_ = UINT64_MAX;
    Nanos most_ = 0;
};

}  // namespace fulcrum::analysis
