// Work that is in a device's queues, for the back ends that must ask whether it has finished.
#pragma once

#include <atomic>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "plugins/devices/activity.h"

namespace fulcrum::plugins::devices {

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
    static uint32_t next_launch() { return ++last_launch; }

    static void add(Launched<Events> item) {
        // Now, so that it runs before the library's own clean-up. A forked child must not touch its parent's device.
        [[maybe_unused]] static const int at_exit = atexit([] { *host->process_key == owner ? collect() : void(); });
        const std::lock_guard lock(mutex);
        owner = *host->process_key;
        by_queue[item.work.queue].push_back(std::move(item));
    }

    static void collect() {
        const std::lock_guard lock(mutex);
        for (auto queue = by_queue.begin(); queue != by_queue.end();) {
            while (!queue->second.empty() && Finish(queue->second.front())) queue->second.pop_front();
            queue = queue->second.empty() ? by_queue.erase(queue) : std::next(queue);
        }
    }

private:
    static inline std::atomic<uint32_t> last_launch = 0;
    static inline uint32_t owner = 0;
    static inline constinit Mutex mutex;
    static inline auto& by_queue = *new std::map<uint32_t, std::deque<Launched<Events>>>;
};

}  // namespace fulcrum::plugins::devices
