// What each thread of a process is waiting for at this moment, and who has it.
#pragma once

#include <map>

#include "collect/proc.h"

namespace fulcrum::collect {

struct WaitNow {
    std::string thread_name;
    char state = 0;         // As ps gives it.
    uint64_t slices = 0;    // The same in two readings only if the thread has not run between them.
    std::string_view call;  // "" if it is in none, or that may not be seen.
    uint64_t futex = 0;
    bool has_time_limit = false;
    // Only the stack can tell whether the futex belongs to a mutex or to a read-write lock. Each is a tid as the
    // process sees it, or 0.
    int owner_if_mutex = 0;
    int writer_if_rwlock = 0;
    int joined = 0;
    int own_tid = 0;
};

// By tid.
std::map<int, WaitNow> read_waits(int pid);

}  // namespace fulcrum::collect
