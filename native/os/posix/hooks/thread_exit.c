#include <pthread.h>

#include "cpu/watcher.h"

static pthread_key_t exit_key;

static void on_thread_exit(void *unused) {
    (void)unused;
    watcher_note_thread_exit();
}

static void create_exit_key(void) { pthread_key_create(&exit_key, on_thread_exit); }

void os_notice_own_exit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    pthread_setspecific(exit_key, &exit_key);
}
