// The account of virtual speed-up, common to every process of a run. docs/causal-method.md explains the rules.
//
// Each processor has a total delay, and the global delay is the largest of them. Virtual time is real time minus the
// global delay. Races between processors cost a little accuracy and nothing else.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "wire/causal/forecast.h"

namespace fulcrum::wire {

// A phase that speeds nothing up. The pauses show what experiments can reach, and the dark what they cost the program.
// Recordings keep these numbers.
enum class Check : uint8_t { none, pause_running, pause_everything, dark };

// A baseline keeps its pair's target, so that the same probes fire in both.
struct alignas(8) Experiment {
    uint32_t target = 0;
    uint8_t percent = 0;
    Check check = Check::none;
    // Requests come by the clock, so lengthening the waits between them would only bunch them.
    bool spares_arrivals = false;

    bool pauses_all() const { return check != Check::none && percent != 0; }
    Experiment baseline() const { return {target}; }
};

// Written by whichever thread runs there.
struct alignas(cache_line) Processor {
    std::atomic<Nanos> delay;
    std::atomic<Forecast> forecast;  // That lapses if another thread takes the processor.
    // How often threads have accounted for their time here, and when one last did.
    std::atomic<uint32_t> turns;
    std::atomic<Nanos> seen_at;
    // A thread that is in the middle of its own code, and so is not idle though it has not accounted yet.
    std::atomic<uint32_t> claimant;
    std::atomic<Nanos> claimed_until;
    // Totals: running, the part of that which went to other programs or a hypervisor, pausing, and waiting for the
    // outside world.
    std::atomic<Nanos> ran;
    std::atomic<Nanos> displaced;
    std::atomic<Nanos> spun;
    std::atomic<Nanos> outside;
};

class Ledger {
public:
    static constexpr unsigned max_processors = 4096;

    // Begins a phase. For the collector, as is `renew`.
    void select(Experiment next, Nanos now) {
        raise(global(now), now);
        for (auto& slot : forecasts_) slot.store({}, relaxed);
        oldest_debt_ = std::exchange(global_at_start_, settled());
        if (experiment().check == Check::dark) lit_at_ = now;
        phase_began_ = now;
        experiment_.store(next, std::memory_order_release);
        renew(now);
    }
    // Whoever sees an experiment also sees its shares, and the times that `select` set for it.
    Experiment experiment() const { return experiment_.load(std::memory_order_acquire); }
    Nanos phase_began() const { return phase_began_.load(relaxed); }
    // When the last dark phase ended. No thread kept its account in it.
    Nanos lit_at() const { return lit_at_.load(relaxed); }
    // A very long wait owes nothing from before the last phase, which is no longer being measured.
    Nanos oldest_debt() const { return oldest_debt_.load(relaxed); }

    // Pauses end by themselves unless this keeps being called.
    void renew(Nanos now) {
        deadline_.store(now + lease, relaxed);
        for (auto& slot : forecasts_) {
            if (Forecast old = slot.load(relaxed); old && old.ended_before(saturating_sub(now, lease)))
                slot.compare_exchange_strong(old, {}, relaxed);
        }
        const Experiment current = experiment();
        if (!current.pauses_all()) return;
        const Nanos delay = global(now);
        raise(delay, now);
        forecasts_[0].store(Forecast(now, delay, current.percent, lease, false), relaxed);
    }
    void stop() { deadline_.store(0, relaxed); }
    bool in_force(Nanos now) const { return now < deadline_.load(relaxed); }

    Processor& processor(unsigned number) { return processors_[number % max_processors]; }

    // The largest delay that a thread has entered. Forecasts add what running threads are expected to enter.
    Nanos settled() const { return settled_.load(relaxed); }
    Nanos global(Nanos now) const { return highest(now, false); }
    // As it was at the latest moment at which one thread can have woken another.
    Nanos handed_over(Nanos now) const { return highest(now, true); }
    Nanos global_at(Nanos instant, Nanos now) const {
        Nanos later = now;
        Nanos value = global(now);
        const uint32_t newest = remembered_.load(std::memory_order_acquire);
        for (uint32_t age = 0; age < history_.size() && instant < later; ++age) {
            const Past& past = history_[(newest - age) % history_.size()];
            const Nanos time = std::min(later, past.time.load(relaxed));
            const Nanos before = std::min(value, past.delay.load(relaxed));
            if (time <= instant) return before + scaled(value - before, instant - time, later - time);
            later = time, value = before;
        }
        return value;
    }

    void raise(Nanos delay, Nanos now) {
        Nanos before = settled();
        while (before < delay && !settled_.compare_exchange_weak(before, delay, relaxed)) {
        }
        if (before < delay) remember(delay, now);
    }

    // Only the highest forecast matters, so when there are too many the lowest makes way.
    bool post(Forecast forecast, Nanos now) {
        const Nanos near = settled();
        remember(near, now);
        const auto reach = [&](Forecast one) { return one ? one.last_delay(near) : 0; };
        auto& slot = *std::ranges::min_element(forecasts_, {}, [&](auto& one) { return reach(one.load(relaxed)); });
        Forecast lowest = slot.load(relaxed);
        return reach(lowest) < reach(forecast) && slot.compare_exchange_strong(lowest, forecast, relaxed);
    }
    void withdraw(Forecast forecast) {
        for (auto& slot : forecasts_) {
            if (Forecast found = slot.load(relaxed); found == forecast)
                slot.compare_exchange_strong(found, {}, relaxed);
        }
    }

    // When any thread last did what may have woken another. Few runs ever ask, so it is noted only from then on.
    void note_hand_over(Nanos now) {
        if (notes_hand_overs_.load(relaxed)) hand_over_.store(now, relaxed);
    }
    Nanos last_hand_over() {
        if (!notes_hand_overs_.load(relaxed)) notes_hand_overs_.store(true, relaxed);
        return hand_over_.load(relaxed);
    }

    struct Use {
        Nanos ran = 0;
        Nanos displaced = 0;
        Nanos spun = 0;
        Nanos outside = 0;

        // In thousandths of the running time.
        uint32_t displaced_since(const Use& earlier) const {
            return static_cast<uint32_t>(scaled(1000, displaced - earlier.displaced, ran - earlier.ran));
        }
    };
    Use use(unsigned processors) const {
        Use total;
        for (unsigned i = 0; i < std::min(processors, max_processors); ++i) {
            total.ran += processors_[i].ran.load(relaxed);
            total.displaced += processors_[i].displaced.load(relaxed);
            total.spun += processors_[i].spun.load(relaxed);
            total.outside += processors_[i].outside.load(relaxed);
        }
        return total;
    }

private:
    static constexpr auto relaxed = std::memory_order_relaxed;
    static constexpr Nanos lease = second;
    // The history must reach back a tick of the slowest kernel, which is 10 ms.
    static constexpr Nanos history_step = 40 * microsecond;

    struct Past {
        std::atomic<Nanos> time;
        std::atomic<Nanos> delay;
    };

    Nanos highest(Nanos now, bool only_calls) const {
        const Nanos near = settled();
        Nanos found = near;
#pragma GCC unroll 7
        for (const auto& slot : forecasts_) {
            if (const Forecast one = slot.load(relaxed); one && (!only_calls || one.is_of_call()))
                found = std::max(found, one.delay_at(now, near));
        }
        return found;
    }

    void remember(Nanos delay, Nanos now) {
        if (now < remembered_at_.load(relaxed) + history_step) return;
        remembered_at_.store(now, relaxed);
        // A reader goes back from this entry to those of other threads.
        const uint32_t next = remembered_.load(std::memory_order_acquire) + 1;
        history_[next % history_.size()].time.store(now, relaxed);
        history_[next % history_.size()].delay.store(delay, relaxed);
        remembered_.store(next, std::memory_order_release);
    }

    alignas(cache_line) std::atomic<Experiment> experiment_;
    std::atomic<Nanos> deadline_;
    std::atomic<Nanos> phase_began_;
    std::atomic<Nanos> lit_at_;
    std::atomic<Nanos> oldest_debt_;
    std::atomic<bool> notes_hand_overs_;
    Nanos global_at_start_;
    // One cache line holds all that a hand-over must read.
    alignas(cache_line) std::atomic<Nanos> settled_;
    std::array<std::atomic<Forecast>, 7> forecasts_;
    alignas(cache_line) std::atomic<Nanos> hand_over_;
    alignas(cache_line) std::atomic<Nanos> remembered_at_;
    std::atomic<uint32_t> remembered_;
    std::array<Past, 256> history_;
    std::array<Processor, max_processors> processors_;

    static_assert(std::atomic<Experiment>::is_always_lock_free && std::atomic<Forecast>::is_always_lock_free);
};

}  // namespace fulcrum::wire
