// The account of virtual speed-up, common to every process of a run. docs/causal-method.md explains the rules.
//
// Each processor has a total delay, and the global delay is at least the largest of them. Virtual time is real time
// minus the global delay. Every value only grows, so races between processors cost a little accuracy and nothing else.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "wire/basics.h"

namespace fulcrum::wire {

// An experiment that speeds nothing up, and so shows what pauses can and cannot reach. Recordings keep these numbers.
enum class Check : uint8_t { none, pause_running, pause_everything };

// A baseline keeps all of its pair's but the percentages, so that the runtime does the same work in both.
struct alignas(8) Experiment {
    uint32_t target = 0;
    uint8_t percent = 0;
    uint8_t bracket = 0;  // From 1, if probes time the target in place of ticks.
    uint8_t bracket_percent = 0;
    Check check = Check::none;

    bool is_set() const { return target != 0 || check != Check::none; }
    Experiment baseline() const { return {target, 0, bracket, 0, check}; }
};

class Ledger {
public:
    static constexpr unsigned max_processors = 4096;
    static constexpr Nanos for_ever = UINT64_MAX;

    // Begins a phase, which closes every span. For the collector.
    void select(Experiment experiment, Nanos now) {
        change_spans(now, [](Spans& spans) {
            spans = {0, spans.phase + 1U, 0};
            return true;
        });
        oldest_debt_ = std::exchange(global_at_start_, global_);
        phase_began_ = now;
        experiment_.store(experiment, std::memory_order_relaxed);
        if (experiment.check != Check::none) open_span(now, for_ever);
    }
    Experiment experiment() const { return experiment_.load(std::memory_order_relaxed); }

    Nanos phase_began() const { return phase_began_.load(std::memory_order_relaxed); }

    // The collector keeps pushing the deadline out, so delays end by themselves if it stops.
    void extend(Nanos deadline) { deadline_.store(deadline, std::memory_order_relaxed); }
    bool in_force(Nanos now) const { return now < deadline_.load(std::memory_order_relaxed); }

    // While a span is open the global delay grows continuously, but not past `until`. Returns what closes it.
    uint32_t open_span(Nanos now, Nanos until) {
        const Spans before = change_spans(now, [](Spans& spans) {
            spans.open += 1U;
            return spans.open != 0;
        });
        before.open == 0 ? spans_until_.store(until, std::memory_order_relaxed) : void(raise(spans_until_, until));
        return before.phase + 1;
    }
    void close_span(uint32_t opened, Nanos now) {
        change_spans(now, [=](Spans& spans) { return spans.phase + 1U == opened && spans.open-- != 0; });
    }
    // Without one, `now` is not needed below.
    bool has_spans() const { return spans_.load(std::memory_order_relaxed).open != 0; }
    void count_spans(Nanos now) {
        change_spans(now, [](Spans& spans) { return spans.open != 0; });
    }

    Nanos global(Nanos now) const {
        const Nanos counted = global_.load(std::memory_order_acquire);
        return counted + growth(spans_.load(std::memory_order_relaxed), now);
    }
    Nanos delay_of(unsigned processor) const {
        return delays_[processor % max_processors].total.load(std::memory_order_relaxed);
    }
    Nanos debt(unsigned processor, Nanos now) const { return saturating_sub(global(now), delay_of(processor)); }

    // A very long wait owes nothing from before the last phase, which is no longer being measured.
    Nanos oldest_debt() const { return oldest_debt_.load(std::memory_order_relaxed); }

    // The selected code ran on `processor`, so everything else now owes `amount`.
    void credit(unsigned processor, Nanos amount, Nanos now) {
        raise_global(delay(processor).fetch_add(amount, std::memory_order_relaxed) + amount, now);
    }
    void raise_global(Nanos total, Nanos now) {
        count_spans(now);
        const Nanos before = raise(global_, total);
        if (before < total) remember(before, now, now);
    }

    // `processor` was not running the program until `instant`, which is as good as having paused.
    void forgive_until(unsigned processor, Nanos instant) { forgive_up_to(processor, global_at(instant)); }
    // The same for a thread that has run for `ran`, unless the processor has been busy with the program since it last
    // settled. Ticks on two processors can fall together, and then a moment's slip would forgive a whole tick's credit.
    // A thread that was preempted has up to a `period` more to account for, and will do so itself.
    void forgive_idleness(unsigned processor, Nanos now, Nanos ran, uint64_t thread, Nanos period) {
        const uint64_t ticked = delays_[processor % max_processors].ticked.load(std::memory_order_relaxed);
        const Nanos busy = ticked != 0 && ticked != thread ? period : 0;
        if (now - ran > settled_at(processor) + busy + shortest_idleness + ran / 32)
            forgive_until(processor, now - ran);
    }
    // `ticked` stands for the thread if it is running on, and is 0 if it may be about to wait.
    void note_settled(unsigned processor, Nanos now, uint64_t ticked) {
        delays_[processor % max_processors].settled_at.store(now, std::memory_order_relaxed);
        delays_[processor % max_processors].ticked.store(ticked, std::memory_order_relaxed);
    }
    Nanos settled_at(unsigned processor) const {
        return delays_[processor % max_processors].settled_at.load(std::memory_order_relaxed);
    }
    void forgive_up_to(unsigned processor, Nanos total) { raise(delay(processor), total); }

    void pay(unsigned processor, Nanos amount, Nanos now) {
        raise(delay(processor), std::min(global(now), delay_of(processor) + amount));
    }

    Nanos global_at(Nanos instant) const {
        Nanos value = global(instant);
        const uint32_t newest = changes_made_.load(std::memory_order_acquire);
        for (uint32_t age = 0; age < history_size; ++age) {
            const Change& change = history_[(newest - age) % history_size];
            if (change.ended.load(std::memory_order_relaxed) <= instant) break;
            const Nanos grown = share_of(saturating_sub(instant, change.began.load(std::memory_order_relaxed)));
            value = std::min(value, change.before.load(std::memory_order_relaxed) + grown);
        }
        return value;
    }

    // When any thread last did what may have woken another.
    void note_hand_over(Nanos now) { hand_over_.store(now, std::memory_order_relaxed); }
    Nanos last_hand_over() const { return hand_over_.load(std::memory_order_relaxed); }

    // Only to tell the program's use of the machine from that of others.
    void count_spinning(unsigned processor, Nanos time) {
        delays_[processor % max_processors].spun.fetch_add(time, std::memory_order_relaxed);
    }
    Nanos time_spun(unsigned processors) const {
        Nanos total = 0;
        for (unsigned i = 0; i < std::min(processors, max_processors); ++i) total += delays_[i].spun;
        return total;
    }

private:
    // Changes this close together share an entry, which bounds a look-up however many processors there are.
    static constexpr Nanos history_step = 40 * microsecond;
    static constexpr uint32_t history_size = 512;
    static constexpr Nanos shortest_idleness = 40 * microsecond;
    static constexpr unsigned time_bits = 40;

    struct Spans {
        uint64_t open : 16;
        uint64_t phase : 8;
        uint64_t counted_at : time_bits;  // The collector counts often enough that the rest of the time is known.
    };
    struct Change {
        std::atomic<Nanos> began;
        std::atomic<Nanos> ended;
        std::atomic<Nanos> before;
    };
    struct alignas(cache_line) Delay {
        std::atomic<Nanos> total;
        std::atomic<Nanos> settled_at;
        std::atomic<uint64_t> ticked;
        std::atomic<Nanos> spun;
    };

    std::atomic<Nanos>& delay(unsigned processor) { return delays_[processor % max_processors].total; }
    Nanos share_of(Nanos time) const { return time * std::min<unsigned>(experiment().percent, 100) / 100; }

    // Negative if another thread has counted up to a later time.
    static int64_t uncounted(Spans spans, Nanos now) {
        return static_cast<int64_t>((now - spans.counted_at) << (64 - time_bits)) >> (64 - time_bits);
    }
    Nanos growth(Spans spans, Nanos now) const {
        if (spans.open == 0 || uncounted(spans, now) <= 0) return 0;
        const Nanos end = std::min(now, spans_until_.load(std::memory_order_relaxed));
        return share_of(saturating_sub(end, now - uncounted(spans, now)));
    }

    // Adds the growth so far to the global delay. `edit` returns false to leave all as it is.
    template <class Edit>
    Spans change_spans(Nanos now, Edit edit) {
        Spans before = spans_.load(std::memory_order_relaxed);
        Spans after = before;
        do {
            after = before;
            if (!edit(after)) return before;
            if (before.open == 0 || uncounted(before, now) > 0) after.counted_at = now;
        } while (!spans_.compare_exchange_weak(before, after));
        if (const Nanos grown = growth(before, now))
            remember(global_.fetch_add(grown, std::memory_order_release), now - uncounted(before, now), now);
        return before;
    }

    static Nanos raise(std::atomic<Nanos>& value, Nanos floor) {
        Nanos before = value.load(std::memory_order_relaxed);
        while (before < floor && !value.compare_exchange_weak(before, floor, std::memory_order_relaxed)) {
        }
        return before;
    }

    void remember(Nanos before, Nanos began, Nanos now) {
        const uint32_t newest = changes_made_.load(std::memory_order_relaxed);
        if (now < history_[newest % history_size].ended.load(std::memory_order_relaxed) + history_step) return;
        Change& change = history_[(newest + 1) % history_size];
        change.before.store(before, std::memory_order_relaxed);
        change.began.store(began, std::memory_order_relaxed);
        change.ended.store(now, std::memory_order_relaxed);
        changes_made_.store(newest + 1, std::memory_order_release);
    }

    alignas(cache_line) std::atomic<Experiment> experiment_;
    std::atomic<Nanos> deadline_;
    std::atomic<Nanos> phase_began_;
    std::atomic<Nanos> oldest_debt_;
    Nanos global_at_start_;
    alignas(cache_line) std::atomic<Nanos> global_;
    std::atomic<Spans> spans_;
    std::atomic<Nanos> spans_until_;
    alignas(cache_line) std::atomic<Nanos> hand_over_;
    alignas(cache_line) std::atomic<uint32_t> changes_made_;
    std::array<Change, history_size> history_;
    std::array<Delay, max_processors> delays_;

    static_assert(std::atomic<Experiment>::is_always_lock_free && std::atomic<Spans>::is_always_lock_free);
};

}  // namespace fulcrum::wire
