// What is needed of glibc's descriptor of a thread, `struct pthread` in nptl/descr.h.
#pragma once

#include "unwind/memory.h"

namespace fulcrum::collect {

// The thread's id is in one of so many words, from this distance to the thread pointer on.
constexpr int64_t first_place_of_tid = 0x2d0;
constexpr size_t places_of_tid = 1;

// pthread_join waits on the id in the other thread's descriptor, which begins with its own address.
inline bool is_in_thread_descriptor(unwind::Memory& memory, uint64_t address) {
    constexpr uint64_t alignment = 64;
    constexpr uint64_t furthest = 1024;
    for (uint64_t block = address / alignment * alignment; address - block < furthest; block -= alignment) {
        if (memory.word_at(block) == block && memory.word_at(block + 16) == block) return true;
    }
    return false;
}

}  // namespace fulcrum::collect
