#include "collect/causal/class_shares.h"

#include <cmath>
#include <ranges>
#include <utility>

namespace fulcrum::collect {
namespace {

// With fewer, a thread does better to go by its own ticks.
constexpr double fewest_sightings = 4;
// These bound the memory, and the time to publish. The first gives a share to about one point.
constexpr size_t most_in_class = 2048;
constexpr size_t most_in_all = 1 << 17;
// A difference of this many standard errors is no chance, in however many classes it is looked for.
constexpr double clear_difference = 4;

}  // namespace

struct ClassShares::Tally {
    double count = 0;
    double weight = 0;
    double hit = 0;
    // Of the hits.
    double length = 0;
    double waiting = 0;

    double share() const { return weight != 0 ? hit / weight : 0; }
    double variance() const { return share() * (1 - share()); }
    Tally& operator+=(const Tally& other) {
        count += other.count;
        weight += other.weight;
        hit += other.hit;
        length += other.length;
        waiting += other.waiting;
        return *this;
    }
    wire::Share published() const {
        return {static_cast<uint32_t>(std::lround(share() * wire::Share::whole)),
                static_cast<Nanos>(hit != 0 ? length / hit : 0), 2 * waiting > hit};
    }

    // By the chi-squared test.
    template <class Tallies>
    static bool differ(const Tallies& parts) {
        Tally all;
        double squares = 0;
        double degrees = -1;
        for (const Tally& part : parts) {
            all += part;
            ++degrees;
        }
        for (const Tally& part : parts) squares += part.count * std::pow(part.share() - all.share(), 2);
        return degrees > 0 && squares > all.variance() * std::pow(std::sqrt(degrees) + clear_difference - 1, 2) + 1e-9;
    }
};

void ClassShares::add(Nanos time, const wire::Sighting& sighting, std::span<const uint32_t> targets) {
    const auto [set, is_new] = sets_.try_emplace({targets.begin(), targets.end()}, sets_.size());
    for (const uint32_t target : is_new ? targets : std::span<const uint32_t>()) first_seen_.try_emplace(target, time);
    std::deque<Seen>& seen = classes_[{sighting.route, sighting.role}];
    seen.push_back({time, sighting.weight, sighting.length, set->second});
    seen.size() > most_in_class ? seen.pop_front() : void(++size_);
    if (size_ > most_in_all || classes_.size() > wire::ShareTable::capacity) forget_oldest();
}

void ClassShares::forget_oldest() {
    std::vector<Nanos> times;
    for (const auto& [key, seen] : classes_) {
        for (const Seen& one : seen) times.push_back(one.time);
    }
    const auto middle = times.begin() + static_cast<ptrdiff_t>(times.size() / 2);
    std::ranges::nth_element(times, middle);
    for (auto& [key, seen] : classes_)
        size_ -= std::erase_if(seen, [&](const Seen& one) { return one.time <= *middle; });
    std::erase_if(classes_, [](const auto& entry) { return entry.second.empty(); });
}

// From the latest sighting back, until the program was clearly doing something else.
ClassShares::Tally ClassShares::tally(const std::deque<Seen>& seen, const std::vector<bool>& has_target, Nanos since) {
    constexpr double block_size = 24;
    Tally recent;
    Tally block;
    for (auto one = seen.rbegin(); one != seen.rend() && one->time > since; ++one) {
        const auto weight = static_cast<double>(one->weight);
        const double hit = has_target[one->targets] ? weight : 0;
        block += {1, weight, hit, hit * static_cast<double>(one->length)};
        if (block.count < block_size) continue;
        // In a block, rare code is too rare for the test.
        const bool is_testable = std::abs(block.share() - recent.share()) > 0.25;
        if (recent.count != 0 && is_testable && Tally::differ(std::array{recent, block})) return recent;
        recent += std::exchange(block, {});
    }
    return recent += block;
}

double ClassShares::publish(uint32_t target, wire::ShareTable& table) const {
    std::vector<bool> has_target(sets_.size());
    for (const auto& [targets, number] : sets_) has_target[number] = std::ranges::count(targets, target) != 0;
    // Until then its code may not have been in the scope map.
    const Nanos since = first_seen_.contains(target) ? first_seen_.at(target) : UINT64_MAX;

    std::map<wire::Route, std::map<uint64_t, Tally>> routes;
    for (const auto& [key, seen] : classes_) {
        const auto& [route, role] = key;
        Tally found = tally(seen, has_target, since);
        if (found.count == 0) continue;
        routes[route][role] += found;
        if (route.end == wire::Route::external) found.waiting = found.hit;
        routes[{route.start, wire::Route::anywhere}][role] += found;
    }

    std::vector<wire::ShareTable::Entry> entries;
    double credit = 0;
    double variance = 0;
    const auto add = [&](uint64_t role, wire::Route route, const Tally& found) {
        if (found.count < fewest_sightings) return;
        entries.push_back({role, route, found.published()});
        credit += route.end != wire::Route::anywhere ? found.hit : 0;
        if (route.end != wire::Route::anywhere && route.end != wire::Route::next_tick)
            variance += found.weight * found.weight * found.variance() / found.count;
    };
    // Threads that do the same share their sightings, or chance would make some of them seem the slowest.
    for (const auto& [route, roles] : routes) {
        Tally all;
        for (const auto& [role, found] : roles) all += found;
        if (!Tally::differ(roles | std::views::values)) {
            add(wire::any_role, route, all);
            continue;
        }
        for (const auto& [role, found] : roles) add(role, route, found);
    }
    table.publish(target, entries);
    return credit != 0 ? std::sqrt(variance) / credit : 0;
}

}  // namespace fulcrum::collect
