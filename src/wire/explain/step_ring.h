// A thread's steps, on their way to the collector. It follows the thread's main ring, to which ticks write at any
// moment.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "wire/basics.h"
#include "wire/explain/kinds.h"

namespace fulcrum::wire {

struct alignas(64) Step {
    Nanos began = 0;
    Nanos ended = 0;
    uint64_t object = 0;
    uint64_t other = 0;
    // The thread's CPU clock at each end, or 0 where it was not read.
    Nanos clock_began = 0;
    Nanos clock_ended = 0;
    uint32_t amount = 0;
    uint32_t site = 0;
    uint16_t flags = 0;
    StepKind kind = StepKind::began;
};

// The call that a thread is in. The collector may look at any moment, to save a copy or to end the recording.
class alignas(Step) PendingStep {
public:
    // For the thread. Another call may take the place of one only after `clear`.
    void set(const Step& step) {
        object_.store(step.object, release);
        other_.store(step.other, release);
        clock_began_.store(step.clock_began, release);
        amount_.store(step.amount, release);
        site_.store(step.site, release);
        flags_.store(step.flags, release);
        kind_.store(step.kind, release);
        began_.store(step.began, release);
    }
    void clear() { began_.store(0, std::memory_order_relaxed); }
    bool is_set() const { return began_.load(std::memory_order_relaxed) != 0; }
    Step get() const {
        return {.began = began_.load(acquire),
                .object = object_.load(acquire),
                .other = other_.load(acquire),
                .clock_began = clock_began_.load(acquire),
                .amount = amount_.load(acquire),
                .site = site_.load(acquire),
                .flags = flags_.load(acquire),
                .kind = kind_.load(acquire)};
    }

    // For the collector. If it has read any field of a later call, it also finds that `began` has changed.
    std::optional<Step> look() const {
        const Step step = get();
        if (step.began == 0 || step.began != began_.load(std::memory_order_relaxed)) return std::nullopt;
        return step;
    }

private:
    static constexpr auto acquire = std::memory_order_acquire;
    static constexpr auto release = std::memory_order_release;

    std::atomic<Nanos> began_;
    std::atomic<uint64_t> object_;
    std::atomic<uint64_t> other_;
    std::atomic<Nanos> clock_began_;
    std::atomic<uint32_t> amount_;
    std::atomic<uint32_t> site_;
    std::atomic<uint16_t> flags_;
    std::atomic<StepKind> kind_;
};

struct StepRing {
    static constexpr size_t size = 512 * size_t{1024};
    static constexpr size_t capacity = (size - 2 * cache_line - sizeof(PendingStep)) / sizeof(Step);

    // For the thread, which may `push` while its backlog is under the capacity.
    uint64_t backlog() const { return written.load(std::memory_order_relaxed) - read.load(std::memory_order_acquire); }
    void push(const Step& step) {
        const uint64_t position = written.load(std::memory_order_relaxed);
        steps[position % capacity] = step;
        written.store(position + 1, std::memory_order_release);
    }

    // Gives `handle` a copy of each waiting step. Returns false, and skips them, if the counts are corrupt.
    template <class Handler>
    bool drain(Handler&& handle) {
        const uint64_t end = written.load(std::memory_order_acquire);
        uint64_t position = read.load(std::memory_order_relaxed);
        if (position == end) return true;
        const bool sound = end - position <= capacity;
        for (; sound && position != end; ++position) handle(Step(steps[position % capacity]));
        read.store(end, std::memory_order_release);
        return sound;
    }

    alignas(cache_line) std::atomic<uint64_t> written;
    std::atomic<uint64_t> lost;
    alignas(cache_line) std::atomic<uint64_t> read;
    alignas(cache_line) PendingStep pending;
    std::array<Step, capacity> steps;
};

static_assert(sizeof(StepRing) == StepRing::size);

}  // namespace fulcrum::wire
