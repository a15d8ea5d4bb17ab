#include "runtime/explain/memory_steps.h"

#include <pthread.h>

#include <algorithm>

namespace fulcrum::runtime {
namespace {

using wire::OperationKind;

// These are glibc's layouts, which are a part of its binary interface since processes share them.
uint32_t word_of(uint64_t address, size_t index) {
    return __atomic_load_n(reinterpret_cast<const uint32_t*>(address) + index, __ATOMIC_RELAXED);
}

// A mutex's first word is 1 while it is held and 2 once a thread waits for it. A semaphore's is its value.
uint32_t state_of(uint64_t address) { return word_of(address, 0); }
uint32_t threads_of_barrier(uint64_t address) { return word_of(address, 2); }

bool is_shared(OperationKind kind, uint64_t address) {
    constexpr uint32_t shared_mutex = 128;
    switch (kind) {
        case OperationKind::mutex:
            return (reinterpret_cast<pthread_mutex_t*>(address)->__data.__kind & shared_mutex) != 0;
        case OperationKind::read_lock:
        case OperationKind::write_lock: return reinterpret_cast<pthread_rwlock_t*>(address)->__data.__shared != 0;
        case OperationKind::semaphore: return word_of(address, 2) != 0;
        case OperationKind::barrier: return word_of(address, 3) != 0;
        default: return false;
    }
}

uint64_t object_of(OperationKind kind, uint64_t address) { return object_at(address, is_shared(kind, address)); }

// How many threads wait on the conditions that hash to each.
std::array<std::atomic<uint32_t>, 256> waiters;

std::atomic<uint32_t>& waiters_on(uint64_t condition) { return waiters[wire::mixed(condition, 0) % waiters.size()]; }

StepKind step_of(OperationKind kind) {
    switch (kind) {
        case OperationKind::read_lock: return StepKind::read_lock;
        case OperationKind::semaphore: return StepKind::take;
        case OperationKind::barrier: return StepKind::barrier;
        case OperationKind::join: return StepKind::join;
        default: return StepKind::lock;
    }
}

bool replace_held(StepLog& log, uint64_t before, uint64_t after) {
    const auto place = std::ranges::find(log.held, before);
    if (place != log.held.end()) *place = after;
    return place != log.held.end();
}

}  // namespace

uint64_t object_at(uint64_t address, bool is_shared) { return wire::mixed(is_shared ? 0 : process.key, address); }

bool TakeStep::is_wanted(OperationKind kind, uint64_t address) {
    StepLog* log = step_log();
    if (log == nullptr || kind == OperationKind::creation) return false;
    if (kind == OperationKind::join || kind == OperationKind::barrier || !has_step_flood(*log)) return true;
    return (kind == OperationKind::mutex && state_of(address) != 0) ||
           (kind == OperationKind::semaphore && state_of(address) == 0);
}

TakeStep::TakeStep(OperationKind kind, uint64_t address, Site site)
    : address_(address), step_(step_of(kind), site, object_of(kind, address)) {
    if (kind == OperationKind::spin_lock) step_.flags |= step_flag::spins;
    // Another thread may destroy it as soon as the wait is over.
    if (kind == OperationKind::barrier) step_.amount = threads_of_barrier(address);
}

void TakeStep::end(int result) {
    StepLog* log = step_.log();
    if (log == nullptr) return;
    if (result != 0 && result != EOWNERDEAD && step_.kind != StepKind::barrier) {
        const bool timed_out = result == ETIMEDOUT || (result < 0 && errno == ETIMEDOUT);
        step_.flags |= step_flag::failed | (timed_out ? step_flag::timed_out : 0);
        return step_.end_if_long();
    }
    if (step_.kind == StepKind::join) log->threads_started = 0;
    if (step_.kind == StepKind::take) step_.amount = state_of(address_);
    const bool is_lock = step_.kind == StepKind::lock || step_.kind == StepKind::read_lock;
    if (is_lock && !replace_held(*log, 0, address_)) step_.flags |= step_flag::unpaired;
    step_.end();
}

void note_giving(OperationKind kind, uint64_t address, Site site, bool to_all) {
    StepLog* log = step_log();
    if (log == nullptr || kind == OperationKind::barrier) return;
    if (kind == OperationKind::condition) {
        if (!has_step_flood(*log) || waiters_on(address) != 0)
            note_step(StepKind::signal, site, object_of(kind, address), 0, to_all ? step_flag::to_all : 0);
    } else if (kind == OperationKind::semaphore) {
        if (!has_step_flood(*log) || state_of(address) == 0) note_step(StepKind::post, site, object_of(kind, address));
    } else if (replace_held(*log, address, 0)) {
        note_step(StepKind::unlock, site, object_of(kind, address));
    } else if (kind == OperationKind::mutex && state_of(address) == 2) {
        note_step(StepKind::unlock, site, object_of(kind, address), 0, step_flag::unpaired);
    }
}

AwaitStep::AwaitStep(uint64_t condition, uint64_t mutex, Site site)
    : condition_(condition),
      step_(StepKind::await, site, object_of(OperationKind::condition, condition),
            object_of(OperationKind::mutex, mutex)) {
    ++waiters_on(condition);
}

void AwaitStep::end(bool timed_out) {
    --waiters_on(condition_);
    if (timed_out) step_.flags |= step_flag::timed_out;
    step_.end();
}

}  // namespace fulcrum::runtime
