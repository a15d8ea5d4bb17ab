#include "analysis/causes/shared_work.h"

#include <cmath>

namespace fulcrum::analysis {

void SharedWork::add(uint32_t member, uint32_t place, Nanos time) {
    Member& own = members[member];
    own.time += time;
    ++own.samples;
    if (place != 0) own.by_place[place] += time;
}

void SharedWork::keep_alike(const Symbols& symbols) {
    const uint32_t function = symbols.places[unevenness(0).place].function;
    const auto is_in_it = [&](const auto& entry) { return symbols.places[entry.first].function == function; };
    std::erase_if(members, [&](const auto& member) { return std::ranges::none_of(member.second.by_place, is_in_it); });
}

SharedWork::Unevenness SharedWork::unevenness(size_t size) const {
    if (members.empty()) return {};
    size = std::max(size, members.size());
    const auto& [busiest, own] =
        *std::ranges::max_element(members, {}, [](const auto& one) { return one.second.time; });
    Unevenness found = {busiest, own.time};
    std::map<uint32_t, Nanos> excess = own.by_place;
    for (const auto& [member, other] : members) {
        found.mean += other.time / size;
        for (const auto& [place, time] : other.by_place) {
            if (excess.contains(place)) excess[place] = saturating_sub(excess[place], time / size);
        }
    }
    found.place = largest_in(excess).first;
    // The largest of several counts is above their mean by chance too.
    const double noise = static_cast<double>(own.time) / std::sqrt(static_cast<double>(own.samples + 1));
    if (static_cast<double>(found.most - found.mean) > 2 * noise) found.excess = found.most - found.mean;
    return found;
}

}  // namespace fulcrum::analysis
