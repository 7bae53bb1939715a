#include "core/lock.h"

enum { FREE, HELD, CONTENDED };

/* Many short waits, so that a process that was stopped for a while does not use them all up at once. */
#define MOST_WAITS 20
#define WAIT_NS (100 * MILLISECONDS)

bool lock_try(struct lock *lock) {
    int seen = FREE;
    return __atomic_compare_exchange_n(&lock->state, &seen, HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

bool lock_acquire(struct lock *lock) {
    if (lock_try(lock)) return true;
    int64_t saved_errors = os_save_errors();
    int timeouts = 0;
    while (timeouts < MOST_WAITS && __atomic_exchange_n(&lock->state, CONTENDED, __ATOMIC_ACQUIRE) != FREE)
        timeouts += !os_wait(&lock->state, CONTENDED, WAIT_NS);
    os_restore_errors(saved_errors);
    return timeouts < MOST_WAITS;
}

void lock_release(struct lock *lock) {
    if (__atomic_exchange_n(&lock->state, FREE, __ATOMIC_RELEASE) == CONTENDED) os_wake(&lock->state);
}
