// The account of virtual speed-up, common to every process of a run. docs/causal-method.md explains the rules.
//
// Each processor has a total delay, and the global delay is the largest of them. Virtual time is real time minus the
// global delay. Every value only grows, so races between processors cost a little accuracy and nothing else.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "wire/basics.h"

namespace fulcrum::wire {

struct alignas(8) Experiment {
    uint32_t target = 0;
    uint32_t percent = 0;  // A baseline keeps its pair's target, so that the runtime does the same work in both.
};

class Ledger {
public:
    static constexpr unsigned max_processors = 4096;

    void select(Experiment experiment) { experiment_.store(experiment, std::memory_order_relaxed); }
    Experiment experiment() const { return experiment_.load(std::memory_order_relaxed); }

    // The collector keeps pushing the deadline out, so delays end by themselves if it stops.
    void extend(Nanos deadline) { deadline_.store(deadline, std::memory_order_relaxed); }
    bool in_force(Nanos now) const { return now < deadline_.load(std::memory_order_relaxed); }

    Nanos global() const { return global_.load(std::memory_order_relaxed); }
    Nanos debt(unsigned processor) const {
        return saturating_sub(global(), delays_[processor % max_processors].total.load(std::memory_order_relaxed));
    }

    // The selected code ran on `processor`, so everything else now owes `amount`.
    void credit(unsigned processor, Nanos amount, Nanos now) {
        const Nanos total = delay(processor).fetch_add(amount, std::memory_order_relaxed) + amount;
        const Nanos before = raise(global_, total);
        if (before < total) remember(before, now);
    }

    // `processor` was not running the program until `instant`, which is as good as having paused.
    void forgive_until(unsigned processor, Nanos instant) { raise(delay(processor), global_at(instant)); }

    void pay(unsigned processor, Nanos amount) {
        raise(delay(processor), std::min(global(), delay(processor).load(std::memory_order_relaxed) + amount));
    }

    Nanos global_at(Nanos instant) const {
        Nanos value = global();
        const uint32_t newest = changes_made_.load(std::memory_order_acquire);
        for (uint32_t age = 0; age < history_size; ++age) {
            const Change& change = history_[(newest - age) % history_size];
            if (change.time.load(std::memory_order_relaxed) <= instant) break;
            value = std::min(value, change.before.load(std::memory_order_relaxed));
        }
        return value;
    }

private:
    // Changes this close together share an entry, which bounds a look-up however many processors there are.
    static constexpr Nanos history_step = 40 * microsecond;
    static constexpr uint32_t history_size = 512;

    struct Change {
        std::atomic<Nanos> time;
        std::atomic<Nanos> before;
    };
    struct alignas(cache_line) Delay {
        std::atomic<Nanos> total;
    };

    std::atomic<Nanos>& delay(unsigned processor) { return delays_[processor % max_processors].total; }

    static Nanos raise(std::atomic<Nanos>& value, Nanos floor) {
        Nanos before = value.load(std::memory_order_relaxed);
        while (before < floor && !value.compare_exchange_weak(before, floor, std::memory_order_relaxed)) {
        }
        return before;
    }

    void remember(Nanos before, Nanos now) {
        const uint32_t newest = changes_made_.load(std::memory_order_relaxed);
        if (now < history_[newest % history_size].time.load(std::memory_order_relaxed) + history_step) return;
        Change& change = history_[(newest + 1) % history_size];
        change.before.store(before, std::memory_order_relaxed);
        change.time.store(now, std::memory_order_relaxed);
        changes_made_.store(newest + 1, std::memory_order_release);
    }

    alignas(cache_line) std::atomic<Experiment> experiment_;
    std::atomic<Nanos> deadline_;
    alignas(cache_line) std::atomic<Nanos> global_;
    alignas(cache_line) std::atomic<uint32_t> changes_made_;
    std::array<Change, history_size> history_;
    std::array<Delay, max_processors> delays_;
};

static_assert(std::atomic<Experiment>::is_always_lock_free);

}  // namespace fulcrum::wire
