// The calls by which threads hand over to each other. In causal mode they settle the ledger first, which removes the
// tick's lag from each hand-over. Waits that are not listed here are still right to within a tick.
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <csignal>

#include "runtime/wrap/settled.h"

namespace fulcrum::runtime {

using Deadline = const timespec*;
using Mutex = pthread_mutex_t*;
using Condition = pthread_cond_t*;
using RwLock = pthread_rwlock_t*;

// clang-format off
SETTLED(blocking, pthread_join, (pthread_t t, void** result), (t, result))
SETTLED(blocking, pthread_timedjoin_np, (pthread_t t, void** result, Deadline d), (t, result, d))
SETTLED(blocking, pthread_clockjoin_np, (pthread_t t, void** result, clockid_t c, Deadline d), (t, result, c, d))
SETTLED(unblocking, pthread_tryjoin_np, (pthread_t t, void** result), (t, result))

SETTLED(locking, pthread_mutex_lock, (Mutex m), (m))
SETTLED(locking, pthread_mutex_timedlock, (Mutex m, Deadline d), (m, d))
SETTLED(locking, pthread_mutex_clocklock, (Mutex m, clockid_t c, Deadline d), (m, c, d))
SETTLED(unlocking, pthread_mutex_unlock, (Mutex m), (m))

SETTLED(locking, pthread_rwlock_rdlock, (RwLock l), (l))
SETTLED(locking, pthread_rwlock_wrlock, (RwLock l), (l))
SETTLED(locking, pthread_rwlock_timedrdlock, (RwLock l, Deadline d), (l, d))
SETTLED(locking, pthread_rwlock_timedwrlock, (RwLock l, Deadline d), (l, d))
SETTLED(locking, pthread_rwlock_clockrdlock, (RwLock l, clockid_t c, Deadline d), (l, c, d))
SETTLED(locking, pthread_rwlock_clockwrlock, (RwLock l, clockid_t c, Deadline d), (l, c, d))
SETTLED(unlocking, pthread_rwlock_unlock, (RwLock l), (l))

SETTLED(locking, pthread_spin_lock, (pthread_spinlock_t* l), (l))
SETTLED(unlocking, pthread_spin_unlock, (pthread_spinlock_t* l), (l))

SETTLED_VERSION(blocking, pthread_cond_wait, "GLIBC_2.3.2", (Condition v, Mutex m), (v, m))
SETTLED_VERSION(blocking, pthread_cond_timedwait, "GLIBC_2.3.2", (Condition v, Mutex m, Deadline d), (v, m, d))
SETTLED(blocking, pthread_cond_clockwait, (Condition v, Mutex m, clockid_t c, Deadline d), (v, m, c, d))
SETTLED_VERSION(unblocking, pthread_cond_signal, "GLIBC_2.3.2", (Condition v), (v))
SETTLED_VERSION(unblocking, pthread_cond_broadcast, "GLIBC_2.3.2", (Condition v), (v))

SETTLED(blocking, pthread_barrier_wait, (pthread_barrier_t* b), (b))

SETTLED(blocking, sem_wait, (sem_t* s), (s))
SETTLED(blocking, sem_timedwait, (sem_t* s, Deadline d), (s, d))
SETTLED(blocking, sem_clockwait, (sem_t* s, clockid_t c, Deadline d), (s, c, d))
SETTLED(unblocking, sem_post, (sem_t* s), (s))

SETTLED(blocking, thrd_join, (thrd_t t, int* result), (t, result))
SETTLED(locking, mtx_lock, (mtx_t* m), (m))
SETTLED(locking, mtx_timedlock, (mtx_t* m, Deadline d), (m, d))
SETTLED(unlocking, mtx_unlock, (mtx_t* m), (m))
SETTLED(blocking, cnd_wait, (cnd_t* v, mtx_t* m), (v, m))
SETTLED(blocking, cnd_timedwait, (cnd_t* v, mtx_t* m, Deadline d), (v, m, d))
SETTLED(unblocking, cnd_signal, (cnd_t* v), (v))
SETTLED(unblocking, cnd_broadcast, (cnd_t* v), (v))

SETTLED(unblocking, kill, (pid_t p, int signal), (p, signal))
SETTLED(unblocking, sigqueue, (pid_t p, int signal, sigval value), (p, signal, value))
SETTLED_VERSION(unblocking, pthread_kill, "GLIBC_2.34", (pthread_t t, int signal), (t, signal))
SETTLED(unblocking, pthread_sigqueue, (pthread_t t, int signal, sigval value), (t, signal, value))
// clang-format on

}  // namespace fulcrum::runtime
