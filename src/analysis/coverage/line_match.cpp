// Patience diff. Lines that each side has just once are anchors, and what lies between two is matched in the same way.
#include "analysis/coverage/line_match.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/text.h"

namespace fulcrum::analysis {
namespace {

using Fingerprints = std::vector<size_t>;

struct LinePair {
    size_t before;
    size_t after;
};

Fingerprints fingerprints_of(const std::string& text) {
    Fingerprints prints;
    for (const std::string_view line : lines_of(text)) {
        std::string bare(line);
        std::erase_if(bare, [](char letter) { return letter == ' ' || letter == '\t'; });
        prints.push_back(std::hash<std::string>()(bare));
    }
    return prints;
}

// In the order of `after`. If no line is unique, the copies of each are paired off in turn.
std::vector<LinePair> candidates_in(const Fingerprints& before, const Fingerprints& after, LinePair from, LinePair to) {
    struct Copies {
        std::vector<size_t> before;
        size_t after = 0;
    };
    std::unordered_map<size_t, Copies> copies;
    for (size_t i = from.before; i < to.before; ++i) copies[before[i]].before.push_back(i);
    std::vector<LinePair> pairs;
    for (size_t i = from.after; i < to.after; ++i) {
        Copies& own = copies[after[i]];
        if (own.after < own.before.size()) pairs.push_back({own.before[own.after], i});
        ++own.after;
    }
    const auto is_common = [&](LinePair pair) {
        const Copies& own = copies[after[pair.after]];
        return own.before.size() > 1 || own.after > 1;
    };
    if (!std::ranges::all_of(pairs, is_common)) std::erase_if(pairs, is_common);
    return pairs;
}

// The most of them that are in the same order on both sides, last first.
std::vector<LinePair> longest_chain(const std::vector<LinePair>& pairs) {
    constexpr size_t none = SIZE_MAX;
    std::vector<size_t> ends;  // Of the best chain of each length.
    std::vector<size_t> previous;
    for (size_t i = 0; i < pairs.size(); ++i) {
        const auto place =
            std::ranges::lower_bound(ends, pairs[i].before, {}, [&](size_t end) { return pairs[end].before; });
        previous.push_back(place == ends.begin() ? none : place[-1]);
        if (place == ends.end()) {
            ends.push_back(i);
        } else {
            *place = i;
        }
    }
    std::vector<LinePair> chain;
    for (size_t i = ends.empty() ? none : ends.back(); i != none; i = previous[i]) chain.push_back(pairs[i]);
    return chain;
}

}  // namespace

std::map<uint32_t, uint32_t> match_lines(const std::string& before, const std::string& after) {
    const Fingerprints old_lines = fingerprints_of(before);
    const Fingerprints new_lines = fingerprints_of(after);
    std::map<uint32_t, uint32_t> found;
    const auto match = [&](LinePair pair) {
        if (old_lines[pair.before] != new_lines[pair.after]) return false;
        found[pair.after + 1] = pair.before + 1;
        return true;
    };
    std::vector<std::pair<LinePair, LinePair>> pending = {{{0, 0}, {old_lines.size(), new_lines.size()}}};
    while (!pending.empty()) {
        LinePair from = pending.back().first;
        LinePair to = pending.back().second;
        pending.pop_back();
        const auto has_both = [&] { return from.before < to.before && from.after < to.after; };
        while (has_both() && match(from)) from = {from.before + 1, from.after + 1};
        while (has_both() && match({to.before - 1, to.after - 1})) to = {to.before - 1, to.after - 1};
        if (!has_both()) continue;
        const std::vector<LinePair> anchors = longest_chain(candidates_in(old_lines, new_lines, from, to));
        for (const LinePair anchor : anchors) {
            pending.emplace_back(anchor, to);
            to = anchor;
        }
        if (!anchors.empty()) pending.emplace_back(from, to);
    }
    return found;
}

}  // namespace fulcrum::analysis
