// A made-up program: threads that repeat a list of operations for ever.
#pragma once

#include <vector>

#include "wire/basics.h"

namespace fulcrum::simulator {

struct Operation {
    enum Kind : uint8_t {
        work,
        sleep,
        sleep_until_due,  // Every `length`, by the clock.
        read_disk,        // As a page fault does: no wrapper sees it.
        post,
        wait,
        barrier,
        spin_barrier,  // No wrapper sees it.
        visit,
        begin_request,
        end_request,
    };

    Kind kind;
    Nanos length = 0;
    uint32_t target = 0;     // From 1. The code that works or sleeps.
    size_t object = 0;       // The semaphore.
    bool is_random = false;  // Its length is exponential, with that mean.
};

inline Operation work(Nanos length, uint32_t target = 0) { return {Operation::work, length, target}; }
inline Operation sleep(Nanos length, uint32_t target = 0) { return {Operation::sleep, length, target}; }
inline Operation sleep_until_due(Nanos period) { return {Operation::sleep_until_due, period}; }
inline Operation read_disk(Nanos length) { return {Operation::read_disk, length}; }
inline Operation post(size_t semaphore) { return {Operation::post, 0, 0, semaphore}; }
inline Operation wait(size_t semaphore) { return {Operation::wait, 0, 0, semaphore}; }
// Of all the threads.
inline Operation barrier() { return {Operation::barrier}; }
inline Operation spin_barrier() { return {Operation::spin_barrier}; }
inline Operation visit() { return {Operation::visit}; }
inline Operation begin_request() { return {Operation::begin_request}; }
inline Operation end_request() { return {Operation::end_request}; }
inline Operation at_random(Operation sleep) { return sleep.is_random = true, sleep; }

using Script = std::vector<Operation>;

struct Program {
    std::vector<Script> threads;
    std::vector<unsigned> semaphores = {};  // What each starts at.

    Program& add(size_t count, const Script& script) { return threads.insert(threads.end(), count, script), *this; }

    // With `percent` really taken off the target's time.
    Program faster(uint32_t target, unsigned percent) const {
        Program changed = *this;
        for (Script& script : changed.threads) {
            for (Operation& one : script) one.length -= one.target == target ? one.length * percent / 100 : 0;
        }
        return changed;
    }
};

}  // namespace fulcrum::simulator
