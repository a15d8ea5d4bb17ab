// Finds the beginning that belongs to each end of one kind of request. Steps must come in order of time.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "wire/basics.h"

namespace fulcrum::recording {

class RequestPairs {
public:
    // If it `starts_midway`, some ends have no beginning.
    explicit RequestPairs(bool starts_midway) : starts_midway_(starts_midway) {}

    size_t size() const { return by_id_.size() + by_age_.size() + beginners_.size(); }

    // `id` is 0 for a request that has none.
    void begin(uint32_t strand, uint64_t id, Nanos time) {
        if (id != 0) return void(by_id_[id] = time);
        if (starts_midway_) beginners_.insert(strand);
        by_strand_[{strand, ++count_}] = time;
        by_age_[count_] = strand;
    }

    // An end without an id belongs to its own thread's latest beginning, or else to the oldest of any thread.
    std::optional<Nanos> end(uint32_t strand, uint64_t id) {
        if (id != 0) {
            const auto first = by_id_.extract(id);
            return first ? std::optional(first.mapped()) : std::nullopt;
        }
        const auto after = by_strand_.upper_bound({strand, UINT64_MAX});
        const bool has_own = after != by_strand_.begin() && std::prev(after)->first.first == strand;
        // Otherwise one end too many would have each thread take another's beginning, for as long as any is open.
        if (!has_own && (by_age_.empty() || beginners_.contains(strand))) return std::nullopt;
        const auto first = by_strand_.extract(has_own ? std::prev(after)->first
                                                      : Key(by_age_.begin()->second, by_age_.begin()->first));
        by_age_.erase(first.key().second);
        return first.mapped();
    }

private:
    using Key = std::pair<uint32_t, uint64_t>;  // The strand, and the count at the beginning.

    bool starts_midway_;
    uint64_t count_ = 0;
    std::unordered_map<uint64_t, Nanos> by_id_;
    std::map<Key, Nanos> by_strand_;
    std::map<uint64_t, uint32_t> by_age_;
    std::unordered_set<uint32_t> beginners_;
};

}  // namespace fulcrum::recording
