/* A lock that gives up rather than hang the program. */
#pragma once

#include "os/os.h"

struct lock {
    int state;
};

/* Returns false after about two seconds. */
bool lock_acquire(struct lock *lock);
bool lock_try(struct lock *lock); /* without waiting */
void lock_release(struct lock *lock);
