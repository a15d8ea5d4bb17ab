// The calls by which threads hand over to each other. In causal mode each ends a segment, and settles the
// ledger. Waits that are not listed here are still right to within a tick.
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <csignal>

#include "runtime/held_locks.h"
#include "runtime/wrap/settled.h"

namespace fulcrum::runtime {
namespace {

using wire::OperationKind;

// It lets go of the mutex while it waits, and has it again however it ends.
template <class Call, class TimedOut>
int waiting_on_condition(const char* name, const void* condition, const void* mutex, Call call, TimedOut timed_out,
                         Site site = FULCRUM_SITE) {
    if (explains()) return explain_awaiting(as_object(condition), as_object(mutex), call, timed_out, site);
    if (!traces_locks()) return call();
    instant(OperationKind::mutex, true, as_object(mutex));
    const int result = taking(OperationKind::condition, name, as_object(condition), call);
    instant(OperationKind::mutex, false, as_object(mutex));
    return result;
}

// glibc's first word of a mutex, of either kind, is 1 while it is held and 2 once a thread waits for it. That of a
// semaphore is its value.
int state_of(const void* object) { return __atomic_load_n(static_cast<const int*>(object), __ATOMIC_RELAXED); }

constexpr auto gives_timeout = [](int result) { return result == ETIMEDOUT; };
constexpr auto gives_c11_timeout = [](int result) { return result == thrd_timedout; };

}  // namespace

using Deadline = const timespec*;
using Mutex = pthread_mutex_t*;
using Condition = pthread_cond_t*;
using RwLock = pthread_rwlock_t*;

// The object is the parameter `o`.
#define JOIN(settle, name, parameters, arguments)                                        \
    FULCRUM_WRAP(int, name, parameters) {                                                \
        return taking(OperationKind::join, #name, o, SETTLING(settle, name, arguments)); \
    }
#define TAKE(kind, settle, name, parameters, arguments)                                             \
    FULCRUM_WRAP(int, name, parameters) {                                                           \
        return taking(OperationKind::kind, #name, as_object(o), SETTLING(settle, name, arguments)); \
    }
#define HOLD(kind, settle, name, parameters, arguments)                                             \
    FULCRUM_WRAP(int, name, parameters) {                                                           \
        slot_of_lock(as_object(o)) = as_object(o);                                                  \
        return taking(OperationKind::kind, #name, as_object(o), SETTLING(settle, name, arguments)); \
    }
#define LET_GO(kind, settle, name, parameters)                                         \
    FULCRUM_WRAP(int, name, parameters) {                                              \
        slot_of_lock(as_object(o)) = 0;                                                \
        return giving(OperationKind::kind, as_object(o), SETTLING(settle, name, (o))); \
    }
#define TRY(kind, name, parameters)                                                              \
    FULCRUM_WRAP(int, name, parameters) {                                                        \
        return taking(OperationKind::kind, #name, as_object(o), [=] { return next_##name(o); }); \
    }
#define GIVE(kind, settle, name, version, parameters)                                  \
    FULCRUM_WRAP_VERSION(int, name, version, parameters) {                             \
        return giving(OperationKind::kind, as_object(o), SETTLING(settle, name, (o))); \
    }
#define BROADCAST(name, version, parameters)                                                          \
    FULCRUM_WRAP_VERSION(int, name, version, parameters) {                                            \
        return giving(OperationKind::condition, as_object(o), SETTLING(unblocking, name, (o)), true); \
    }
#define KILL(name, version, pid, parameters, arguments)                                 \
    FULCRUM_WRAP_VERSION(int, name, version, parameters) {                              \
        if (explains() && signal != 0) note_step(StepKind::kill, FULCRUM_SITE, 0, pid); \
        return SETTLING(unblocking, name, arguments)();                                 \
    }
#define AWAIT(name, version, parameters, arguments)                                           \
    FULCRUM_WRAP_VERSION(int, name, version, parameters) {                                    \
        return waiting_on_condition(#name, o, m, SETTLING(blocking, name, arguments), never); \
    }
#define AWAIT_UNTIL(timed_out, name, version, parameters, arguments)                            \
    FULCRUM_WRAP_VERSION(int, name, version, parameters) {                                      \
        return waiting_on_condition(#name, o, m, UNTIL(timed_out, name, arguments), timed_out); \
    }
#define TAKE_UNTIL(kind, timed_out, name, parameters, arguments)                                    \
    FULCRUM_WRAP(int, name, parameters) {                                                           \
        return taking(OperationKind::kind, #name, as_object(o), UNTIL(timed_out, name, arguments)); \
    }

#define LOCKING_MUTEX(...) locking(__VA_ARGS__, [=] { return state_of(o) != 0; })
#define TAKING_SEMAPHORE(...) locking(__VA_ARGS__, [=] { return state_of(o) == 0; })
#define UNLOCKING_MUTEX(...) unlocking(__VA_ARGS__, [=] { return state_of(o) == 2; })

// clang-format off
JOIN(joining, pthread_join, (pthread_t o, void** result), (o, result))
JOIN(joining, pthread_timedjoin_np, (pthread_t o, void** result, Deadline d), (o, result, d))
JOIN(joining, pthread_clockjoin_np, (pthread_t o, void** result, clockid_t c, Deadline d), (o, result, c, d))
JOIN(unblocking, pthread_tryjoin_np, (pthread_t o, void** result), (o, result))

HOLD(mutex, LOCKING_MUTEX, pthread_mutex_lock, (Mutex o), (o))
TAKE(mutex, LOCKING_MUTEX, pthread_mutex_timedlock, (Mutex o, Deadline d), (o, d))
TAKE(mutex, LOCKING_MUTEX, pthread_mutex_clocklock, (Mutex o, clockid_t c, Deadline d), (o, c, d))
TRY(mutex, pthread_mutex_trylock, (Mutex o))
LET_GO(mutex, UNLOCKING_MUTEX, pthread_mutex_unlock, (Mutex o))

HOLD(read_lock, locking, pthread_rwlock_rdlock, (RwLock o), (o))
HOLD(write_lock, locking, pthread_rwlock_wrlock, (RwLock o), (o))
TAKE(read_lock, locking, pthread_rwlock_timedrdlock, (RwLock o, Deadline d), (o, d))
TAKE(write_lock, locking, pthread_rwlock_timedwrlock, (RwLock o, Deadline d), (o, d))
TAKE(read_lock, locking, pthread_rwlock_clockrdlock, (RwLock o, clockid_t c, Deadline d), (o, c, d))
TAKE(write_lock, locking, pthread_rwlock_clockwrlock, (RwLock o, clockid_t c, Deadline d), (o, c, d))
TRY(read_lock, pthread_rwlock_tryrdlock, (RwLock o))
TRY(write_lock, pthread_rwlock_trywrlock, (RwLock o))
LET_GO(write_lock, unlocking, pthread_rwlock_unlock, (RwLock o))

HOLD(spin_lock, spinning, pthread_spin_lock, (pthread_spinlock_t* o), (o))
TRY(spin_lock, pthread_spin_trylock, (pthread_spinlock_t* o))
LET_GO(spin_lock, unlocking, pthread_spin_unlock, (pthread_spinlock_t* o))

AWAIT(pthread_cond_wait, "GLIBC_2.3.2", (Condition o, Mutex m), (o, m))
AWAIT_UNTIL(gives_timeout, pthread_cond_timedwait, "GLIBC_2.3.2", (Condition o, Mutex m, Deadline d), (o, m, until))
AWAIT_UNTIL(gives_timeout, pthread_cond_clockwait, nullptr, (Condition o, Mutex m, clockid_t c, Deadline d),
            (o, m, c, until))
GIVE(condition, unblocking, pthread_cond_signal, "GLIBC_2.3.2", (Condition o))
BROADCAST(pthread_cond_broadcast, "GLIBC_2.3.2", (Condition o))

TAKE(semaphore, TAKING_SEMAPHORE, sem_wait, (sem_t* o), (o))
TAKE_UNTIL(semaphore, sets_timeout, sem_timedwait, (sem_t* o, Deadline d), (o, until))
TAKE_UNTIL(semaphore, sets_timeout, sem_clockwait, (sem_t* o, clockid_t c, Deadline d), (o, c, until))
TRY(semaphore, sem_trywait, (sem_t* o))
GIVE(semaphore, unblocking, sem_post, nullptr, (sem_t* o))

JOIN(joining, thrd_join, (thrd_t o, int* result), (o, result))
HOLD(mutex, LOCKING_MUTEX, mtx_lock, (mtx_t* o), (o))
TAKE(mutex, LOCKING_MUTEX, mtx_timedlock, (mtx_t* o, Deadline d), (o, d))
TRY(mutex, mtx_trylock, (mtx_t* o))
LET_GO(mutex, UNLOCKING_MUTEX, mtx_unlock, (mtx_t* o))
AWAIT(cnd_wait, nullptr, (cnd_t* o, mtx_t* m), (o, m))
AWAIT_UNTIL(gives_c11_timeout, cnd_timedwait, nullptr, (cnd_t* o, mtx_t* m, Deadline d), (o, m, until))
GIVE(condition, unblocking, cnd_signal, nullptr, (cnd_t* o))
BROADCAST(cnd_broadcast, nullptr, (cnd_t* o))

KILL(kill, nullptr, p, (pid_t p, int signal), (p, signal))
KILL(sigqueue, nullptr, p, (pid_t p, int signal, sigval value), (p, signal, value))
KILL(pthread_kill, "GLIBC_2.34", 0, (pthread_t t, int signal), (t, signal))
KILL(pthread_sigqueue, nullptr, 0, (pthread_t t, int signal, sigval value), (t, signal, value))
// clang-format on

FULCRUM_WRAP(int, pthread_barrier_wait, (pthread_barrier_t * o)) {
    const auto wait = SETTLING(blocking, pthread_barrier_wait, (o));
    return giving(OperationKind::barrier, as_object(o), [=, site = FULCRUM_SITE] {
        return taking(OperationKind::barrier, "pthread_barrier_wait", as_object(o), wait, site);
    });
}

}  // namespace fulcrum::runtime
