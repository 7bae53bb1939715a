#include <pthread.h>
#include <signal.h>

#include "os/posix/posix.h"

#define PTHREAD_BYTES 1024

/* The C library keeps a thread's id in what its pthread_t points to, at the same place as in this thread's. */
const os_id *os_thread_id_place(uintptr_t ident) {
    os_id own_id = os_thread_id(), *own = (os_id *)pthread_self();
    for (size_t index = 0; index < PTHREAD_BYTES / sizeof *own; index++)
        if (own[index] == own_id) return (const os_id *)(ident + index * sizeof *own);
    return NULL;
}

bool os_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes, uintptr_t *handle) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_bytes) pthread_attr_setstacksize(&attributes, stack_bytes);
    /* It inherits the mask, so none of the program's signals can be delivered to it. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (started && handle) *handle = (uintptr_t)thread;
    if (started && !handle) pthread_detach(thread);
    return started;
}
