/* Threads allocate, resize and free through the real hooks, and pass blocks to each other, while the real watcher
 * runs and is stopped and started. Made to be run under ThreadSanitizer. Usage: races FOLDER */
#include <pthread.h>

#include "cpu/watcher.h"
#include "os/linux/hooks/hooks.h"
#include "recording.h"

#define WORKERS 6
#define ROUNDS 8
#define STEPS 3000

static void *(*allocate)(size_t), *(*resize)(void *, size_t), *(*copy)(void *, const void *, size_t);
static void (*release)(void *);
static void *handed_over[64];

static void *hook_named(const struct hook *hook, const char *name) {
    while (strcmp(hook->name, name) != 0) hook++;
    return hook->replacement;
}

static void *no_states(void *interpreter) { return interpreter; }

static void *work(void *unused) {
    static const char source[4096];
    for (int step = 0; step < STEPS; step++) {
        void *block = allocate(sizeof source + random_word() % (step % 8 ? 30000 : 700000));
        copy(block, source, sizeof source);
        if (step % 3 == 0) block = resize(block, 1 + random_word() % 600000);
        release(__atomic_exchange_n(&handed_over[random_word() % LENGTH(handed_over)], block, __ATOMIC_ACQ_REL));
    }
    return unused;
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    allocate = hook_named(malloc_hooks, "malloc");
    resize = hook_named(malloc_hooks, "realloc");
    release = hook_named(free_hooks, "free");
    copy = hook_named(copy_hooks, "memcpy");
    int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) = thread_hooks[0].replacement;
    python.layout = *layout_at(0);
    python.first_thread_state = no_states;
    python.newest_interpreter = no_thread_state;
    session.can_copy = os_can_copy_memory();
    os_notice_own_exit();
    open_recording(arguments[1]);
    session_leave();
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t workers[WORKERS];
        for (int index = 0; index < WORKERS; index++) CHECK(create(&workers[index], NULL, work, NULL) == 0);
        watcher_start();
        for (int index = 0; index < WORKERS; index++) pthread_join(workers[index], NULL);
        if (round % 2) CHECK(watcher_stop());
    }
    CHECK(journal->peak_numbers[SPACE_HOST] > 0 && HOLDERS[0].live > 0);
    for (size_t index = 0; index < LENGTH(handed_over); index++) release(handed_over[index]);
    CHECK(HOLDERS[0].live == 0 && session.active);
    for (size_t word = 0; word < LENGTH(sampled_blocks.occupied); word++) CHECK(!sampled_blocks.occupied[word]);
    CHECK(session_enter());
    discard_recording();
    return 0;
}
