// Work that is in a device's queues, for the back ends that must ask whether it has finished.
#pragma once

#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "plugins/devices/activity.h"

namespace fulcrum::plugins::devices {

// The back ends of one plugin share these numbers, as they share its virtual queues.
inline uint32_t next_launch() {
    static constinit std::atomic<uint32_t> last = 0;
    return ++last;
}

inline uint32_t next_queue() {
    static constinit std::atomic<uint32_t> last = 0;
    return ++last;
}

template <class Events>
struct Launched {
    wire::DeviceWork work;
    std::string name;
    Nanos called = 0;
    Nanos returned = 0;
    Events events = {};
};

// `Finish` reports an item and frees its events, or returns false if it is still under way.
template <class Events, bool (*Finish)(Launched<Events>&)>
class PendingWork {
public:
    // Returns whether it is time to collect. To ask during a burst of launches would starve the device, and contend
    // with its driver for the newest events.
    [[nodiscard]] static bool add(Launched<Events>&& item) {
        constexpr uint32_t most_unasked = 1024;
        constexpr Nanos longest_unasked = 10 * millisecond;
        // Now, so that it runs before the library's own clean-up. A forked child must not touch its parent's device.
        [[maybe_unused]] static const int at_exit = atexit([] { *host->process_key == owner ? collect() : void(); });
        const std::lock_guard lock(mutex);
        owner = *host->process_key;
        if (unasked++ == 0) unasked_since = item.called;
        const bool is_due = unasked >= most_unasked || item.called > unasked_since + longest_unasked;
        by_queue[item.work.queue].items.push_back(std::move(item));
        return is_due;
    }

    static void collect() {
        const std::lock_guard lock(mutex);
        unasked = 0;
        // One that was in use keeps its memory until the next time.
        std::erase_if(by_queue, [](const auto& entry) { return entry.second.items.empty(); });
        for (auto& [number, queue] : by_queue) queue.finish_some();
    }

private:
    struct Queue {
        void finish_some() {
            while (finished < items.size() && Finish(items[finished])) ++finished;
            if (2 * finished >= items.size()) items.erase(items.begin(), items.begin() + std::exchange(finished, 0));
        }

        std::vector<Launched<Events>> items;
        size_t finished = 0;
    };

    static inline uint32_t owner = 0;
    static inline uint32_t unasked = 0;
    static inline Nanos unasked_since = 0;
    static inline constinit Mutex mutex;
    static inline auto& by_queue = *new std::map<uint32_t, Queue>;
};

}  // namespace fulcrum::plugins::devices
