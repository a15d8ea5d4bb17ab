// A contended lock, with what its holders did, and waiting for Python's.
#include "analysis/causes/detector.h"

namespace fulcrum::analysis {
namespace {

class LockDetector final : public Detector {
public:
    using Detector::Detector;

    void take(const Seen& seen) override {
        if (seen.is_ready()) return;
        const Service service = seen.traits.service;
        if (service == Service::gil) return charge(gil_, seen);
        if (seen.sample.is_running() &&
            symbols_.functions[symbols_.places[seen.traits.own].function].module == "[python]")
            in_python_[seen.traits.own] += seen.sample.weight;
        if (service == Service::lock) return take_use(seen);
        // A wait on a condition has let go of its mutex.
        if (service == Service::condition) return;
        for (const uint64_t address : seen.clues.locks) {
            if (Lock* lock = lock_at(seen, address)) {
                lock->held_by_place[seen.traits.own] += seen.sample.weight;
                lock->held_by_thread[seen.sample.thread] += seen.sample.weight;
                lock->held_blocked += seen.sample.is_running() ? 0 : seen.sample.weight;
            }
        }
    }

    void end_recording(const Catalog& catalog) override {
        for (auto& [key, lock] : locks_) {
            const auto name = catalog.data_names.lower_bound(key);
            if (name != catalog.data_names.end() && name->first < std::pair(key.first, key.second + lock_size))
                lock.name = name->second;
        }
    }

    void conclude(Profile& profile) override {
        if (!run_.has_all_threads) return;
        find_contention(profile);
        const Nanos stake = stakes_.of_turns(gil_);
        if (!matters(stake)) return;
        profile.causes.findings.push_back(
            {"gil", "Waiting for the GIL", symbols_.code_at(largest_in(in_python_).first), stake,
             fmt::format(
                 "Threads waited {} for Python's interpreter lock, which lets only one run Python code at a time.",
                 format_time(gil_.blocked)),
             "Run this work in processes, or move it into a library that releases the GIL."});
    }

private:
    // A lock's futexes are this near to its start.
    static constexpr uint64_t lock_size = 16;

    struct Lock {
        std::string name;
        Cost waits;
        std::map<uint32_t, Nanos> waited_by_thread;
        std::map<uint32_t, Nanos> held_by_place;
        std::map<uint32_t, Nanos> held_by_thread;
        Nanos held_blocked = 0;
        std::map<uint32_t, Nanos> before_any_work;  // By thread, that part of its waits.
    };

    Lock* lock_at(const Seen& seen, uint64_t address) {
        constexpr size_t most_locks = 20'000;
        const std::pair key(seen.thread.pid, address);
        return locks_.size() < most_locks || locks_.contains(key) ? &locks_[key] : nullptr;
    }

    // Taking a lock that is free costs time too. Only a futex or a spin shows that it was not.
    void take_use(const Seen& seen) {
        const bool shows_contention = seen.spins || seen.call == "futex" || !seen.sample.is_running();
        if (!shows_contention) return charge(uses_[symbols_.places[seen.traits.own].function], seen);
        uint64_t address = seen.clues.address;
        for (const uint64_t held : seen.clues.locks) {
            if (address - held < lock_size || (address == 0 && seen.clues.locks.size() == 1)) address = held;
        }
        if (Lock* lock = lock_at(seen, address)) {
            charge(lock->waits, seen);
            lock->waited_by_thread[seen.sample.thread] += seen.sample.weight;
            if (stakes_.useful_time_of(seen.sample.thread) < 2 * millisecond &&
                !lock->held_by_thread.contains(seen.sample.thread))
                lock->before_any_work[seen.sample.thread] += seen.sample.weight;
            if (!seen.sample.is_running() || seen.spins) waiters_[seen.traits.own] += seen.sample.weight;
        }
    }

    // A thread that has next to nothing to do loses nothing by waiting. One that waits before it begins, and has no
    // more use for the lock, is at a starting gate.
    bool holds_up_work(const Lock& lock) const {
        Nanos lost = 0;
        for (const auto& [thread, time] : lock.waited_by_thread) {
            const Nanos held = lock.held_by_thread.contains(thread) ? lock.held_by_thread.at(thread) : 0;
            const Nanos first = lock.before_any_work.contains(thread) ? lock.before_any_work.at(thread) : 0;
            lost += std::min(held < first / 20 ? time - first : time, 100 * (stakes_.useful_time_of(thread) + held));
        }
        return lost > (lock.waits.running + lock.waits.blocked) / 2;
    }

    std::string describe_holders(const Lock& lock) const {
        Nanos held = 0;
        for (const auto& [place, time] : lock.held_by_place) held += time;
        if (held < (lock.waits.running + lock.waits.blocked) / lock.waited_by_thread.size() / 10)
            return "it is held briefly, or its holders were not seen";
        const auto [place, time] = largest_in(lock.held_by_place);
        return fmt::format("for {} of the time that it was held, {} was {} in {}", format_share(time, held),
                           lock.held_by_thread.size() > 1
                               ? "its holder"
                               : "thread " + symbols_.threads[lock.held_by_thread.begin()->first].name,
                           lock.held_blocked > held / 2 ? "blocked" : "running", name_of_place(place));
    }

    void find_contention(Profile& profile) const {
        if (locks_.empty()) return;
        const auto lost = [](const auto& entry) { return entry.second.waits.running + entry.second.waits.blocked; };
        const Lock& lock = std::ranges::max_element(locks_, {}, lost)->second;
        if (!holds_up_work(lock) || !matters(2 * stakes_.of_turns(lock.waits))) return;
        Cost cost = lock.waits;
        std::set<uint32_t> functions;
        std::map<uint32_t, Nanos> waiters;
        for (const auto& [place, time] : lock.waits.by_place) {
            functions.insert(symbols_.places[place].function);
            waiters[place] = waiters_.contains(place) ? waiters_.at(place) : 0;
        }
        for (const uint32_t function : functions) {
            if (uses_.contains(function)) cost.add(uses_.at(function));
        }
        // A thread that was starved does its work afterwards, in slices that show no wait.
        const Nanos stake =
            std::max(stakes_.of_turns(cost), std::min(largest_in(lock.waited_by_thread).second, stakes_.slack()));
        if (!matters(stake)) return;
        profile.causes.findings.push_back(
            {"lock_contention", "A contended lock", symbols_.code_at(largest_in(waiters).first), stake,
             fmt::format("Threads lose {} to {}; {}.", format_time(cost.blocked + cost.running),
                         lock.name.empty() ? "this lock" : "the lock " + lock.name, describe_holders(lock)),
             "Do less while it is held, take it less often, or give each thread data and a lock of its own."});
    }

    std::map<std::pair<uint32_t, uint64_t>, Lock> locks_;  // By pid and address.
    std::map<uint32_t, Cost> uses_;                        // By the function that called.
    std::map<uint32_t, Nanos> waiters_;  // By place. Unlocking calls the kernel too, but does not wait.
    Cost gil_;
    std::map<uint32_t, Nanos> in_python_;
};

}  // namespace

std::unique_ptr<Detector> lock_detector(Diagnosing& run) { return std::make_unique<LockDetector>(run); }

}  // namespace fulcrum::analysis
