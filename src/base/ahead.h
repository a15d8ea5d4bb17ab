#pragma once

#include <deque>
#include <future>
#include <thread>
#include <vector>

namespace fulcrum {

// Calls `use(i, make(i))` for each i below `count`, in order and on this thread. Other threads do the making, ahead.
template <class Make, class Use>
void make_ahead(size_t count, Make make, Use use) {
    constexpr size_t batch_size = 256;
    constexpr unsigned most_threads = 8;
    using Batch = std::vector<decltype(make(count))>;
    const auto make_batch = [&](size_t first) {
        Batch batch;
        for (size_t i = first; i < std::min(first + batch_size, count); ++i) batch.push_back(make(i));
        return batch;
    };
    // With both policies, a batch for which no thread can be started is made here.
    const auto policy = count > batch_size ? std::launch::async | std::launch::deferred : std::launch::deferred;
    const size_t ahead = std::min(std::thread::hardware_concurrency(), most_threads) + 1;
    std::deque<std::future<Batch>> coming;
    for (size_t used = 0, asked = 0; used < count; coming.pop_front()) {
        for (; asked < count && coming.size() < ahead; asked += batch_size)
            coming.push_back(std::async(policy, make_batch, asked));
        for (auto& made : coming.front().get()) use(used++, made);
    }
}

}  // namespace fulcrum
