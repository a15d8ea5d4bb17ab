// What is needed of glibc's descriptor of a thread, `struct pthread` in nptl/descr.h. It ends at the thread pointer,
// and its size differs from one version to the next.
#pragma once

#include "unwind/memory.h"

namespace fulcrum::collect {

// The thread's id is in one of so many words, from this distance to the thread pointer on.
constexpr int64_t first_place_of_tid = -0x700;
constexpr size_t places_of_tid = 128;

// pthread_join waits on the id in the other thread's descriptor. Its list of robust mutexes comes next, and while that
// is empty it points at itself.
inline bool is_in_thread_descriptor(unwind::Memory& memory, uint64_t address) {
    constexpr uint64_t to_list = 16;
    return memory.word_at(address + to_list) == address + to_list;
}

}  // namespace fulcrum::collect
