// A queue of events in shared memory, with one writer and one reader.
//
// - An event is visible whole or not at all, so a writer that is killed loses nothing it had finished.
// - The writer never waits. What does not fit is counted in `lost`.
// - The reader trusts nothing: it copies, checks, and only then uses.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "wire/events.h"
#include "wire/tick_source.h"

namespace fulcrum::wire {

constexpr size_t ring_size = 128 * size_t{1024};

// The collector's answer about a module: the rings that hold its patch plan, if it has one. About a region, `rings` is
// its zone from 1, or 0.
struct PlanAnswer {
    std::atomic<uint32_t> given;  // A futex that counts them.
    uint32_t first_ring;
    uint32_t rings;
};

class Ring {
public:
    PlanAnswer& answer() { return answer_; }
    PerfNotice& perf_notice() { return perf_notice_; }

    template <class Event>
    bool write(const Event& event, const void* tail = nullptr, size_t tail_size = 0) {
        const size_t size = sizeof event + tail_size;
        const uint64_t start = written_.load(std::memory_order_relaxed);
        const uint64_t end = start + sizeof(Header) + size;
        if (size > max_event_size || end - read_.load(std::memory_order_acquire) > capacity) {
            lost_.fetch_add(1, std::memory_order_relaxed);
            return false;
        }
        const Header header = {Event::type, static_cast<uint16_t>(size)};
        copy_in(start, &header, sizeof header);
        copy_in(start + sizeof header, &event, sizeof event);
        if (tail_size != 0) copy_in(end - tail_size, tail, tail_size);
        written_.store(end, std::memory_order_release);
        return true;
    }

    // Calls `handle(type, bytes)` for each waiting event. Returns false, and skips them, if they are corrupt.
    template <class Handler>
    bool drain(Handler&& handle) {
        const uint64_t end = written_.load(std::memory_order_acquire);
        uint64_t position = read_.load(std::memory_order_relaxed);
        if (position == end) return true;
        bool sound = end - position <= capacity;
        std::array<std::byte, max_event_size> copy;
        while (sound && position != end) {
            Header header = {};
            copy_out(position, &header, sizeof header);
            sound = header.size <= max_event_size && sizeof header + header.size <= end - position;
            if (!sound) break;
            copy_out(position + sizeof header, copy.data(), header.size);
            position += sizeof header + header.size;
            read_.store(position, std::memory_order_release);
            handle(header.type, std::span<const std::byte>(copy.data(), header.size));
        }
        read_.store(end, std::memory_order_release);
        return sound;
    }

    uint64_t take_lost() { return lost_.load(std::memory_order_relaxed) != 0 ? lost_.exchange(0) : 0; }

    // Only for a ring whose writer is gone. Starting over keeps short-lived writers on the same few pages.
    void reset() {
        written_ = 0;
        read_ = 0;
    }

private:
    struct Header {
        EventType type;
        uint16_t size;
    };
    static constexpr size_t capacity = ring_size - 2 * cache_line;

    void copy_in(uint64_t position, const void* source, size_t size) {
        const size_t offset = position % capacity;
        const size_t first = std::min(size, capacity - offset);
        std::memcpy(&bytes_[offset], source, first);
        std::memcpy(bytes_.data(), static_cast<const std::byte*>(source) + first, size - first);
    }

    void copy_out(uint64_t position, void* target, size_t size) const {
        const size_t offset = position % capacity;
        const size_t first = std::min(size, capacity - offset);
        std::memcpy(target, &bytes_[offset], first);
        std::memcpy(static_cast<std::byte*>(target) + first, bytes_.data(), size - first);
    }

    alignas(cache_line) std::atomic<uint64_t> written_;
    std::atomic<uint64_t> lost_;
    alignas(cache_line) std::atomic<uint64_t> read_;
    PlanAnswer answer_;
    PerfNotice perf_notice_;
    alignas(cache_line) std::array<std::byte, capacity> bytes_;
};

static_assert(sizeof(Ring) == ring_size);

}  // namespace fulcrum::wire
