// Threads that are stuck in each way that `fulcrum dump` can explain.
//
//   stuck [timed]
//
// With an argument, one lock of the circle has a time limit.
#include <pthread.h>

#include <atomic>
#include <barrier>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "work.h"

namespace {

std::timed_mutex accounts;
std::shared_mutex ledger;
std::barrier both_hold_one(3);
bool is_timed = false;

SEPARATE void transfer() {
    pthread_setname_np(pthread_self(), "teller");
    const std::lock_guard first(accounts);
    both_hold_one.arrive_and_wait();
    const std::shared_lock second(ledger);  // transfer
}

SEPARATE void audit() {
    pthread_setname_np(pthread_self(), "auditor");
    const std::lock_guard first(ledger);
    both_hold_one.arrive_and_wait();
    is_timed ? void(accounts.try_lock_for(std::chrono::hours(1))) : accounts.lock();
    KEEP_FRAME();
}

SEPARATE void crunch() {
    for (;;) FIXED_WORK(1)
}

}  // namespace

int main(int argc, char** /*argv*/) {
    is_timed = argc > 1;
    std::thread teller(transfer);
    std::thread(audit).detach();
    std::thread(crunch).detach();
    both_hold_one.arrive_and_wait();
    std::puts("ready");
    static_cast<void>(std::fflush(stdout));
    teller.join();
}
