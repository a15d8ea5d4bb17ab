// The layouts are glibc's, in <bits/struct_mutex.h> and <bits/struct_rwlock.h>.
#include "collect/remote/waits_now.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "binary/sampled_code.h"
#include "collect/remote/remote_memory.h"
#include "cpu/collect/thread_descriptor.h"

namespace fulcrum::collect {
namespace {

using MutexData = decltype(pthread_mutex_t::__data);
using RwlockData = decltype(pthread_rwlock_t::__data);

void read_futex(RemoteMemory& memory, const BlockedAt& at, WaitNow& wait) {
    const auto id_at = [&](uint64_t address) { return static_cast<int>(memory.number_at(address, 4)); };
    wait.futex = at.first_argument;
    wait.has_time_limit = at.fourth_argument != 0;
    wait.owner_if_mutex = id_at(wait.futex - offsetof(MutexData, __lock) + offsetof(MutexData, __owner));
    // It waits on one of two words that lie side by side.
    wait.writer_if_rwlock =
        id_at(wait.futex / 8 * 8 - offsetof(RwlockData, __wrphase_futex) + offsetof(RwlockData, __cur_writer));
    if (is_in_thread_descriptor(memory, wait.futex)) wait.joined = id_at(wait.futex);
}

}  // namespace

std::map<int, WaitNow> read_waits(int pid) {
    std::map<int, WaitNow> waits;
    for (const int tid : list_threads(pid)) {
        const auto status = read_status(pid, tid);
        if (!status || status->is_zombie()) continue;
        WaitNow& wait = waits[tid] = {status->name, status->state};
        wait.own_tid = id_inside(pid, tid);
        const auto at = parse_blocked_at(read_file(task_path(pid, tid, "syscall")).value_or(""));
        if (at) wait.call = binary::system_call_name(at->system_call);
        if (RemoteMemory memory(tid); at && at->system_call == SYS_futex) read_futex(memory, *at, wait);
        wait.slices = read_schedule(open_regular_file(task_path(pid, tid, "schedstat"))).value_or(Schedule()).slices;
    }
    return waits;
}

}  // namespace fulcrum::collect
