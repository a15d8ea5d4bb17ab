// Lets a traced thread wake the collector. The thread holds no descriptor, so it rings a futex, which is relayed to
// one.
#pragma once

#include <atomic>
#include <semaphore>
#include <thread>

#include "base/files.h"

namespace fulcrum::collect {

class Doorbell {
public:
    explicit Doorbell(std::atomic<uint32_t>& word);
    ~Doorbell();
    Doorbell(const Doorbell&) = delete;
    Doorbell& operator=(const Doorbell&) = delete;

    int descriptor() const { return rung_.get(); }

    // Once it has rung it is silent, and costs the program nothing, until it is told to `listen` again.
    void answer(bool listen);

private:
    void relay();

    std::atomic<uint32_t>& word_;
    Descriptor rung_;
    bool silent_ = false;
    std::counting_semaphore<> listening_{0};
    std::atomic<bool> stopping_ = false;
    std::thread thread_;
};

}  // namespace fulcrum::collect
