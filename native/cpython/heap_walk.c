#include "cpython/heap_walk.h"

#include "cpython/interpreter.h"

#define GENERATIONS 3

/* PyGC_Head, which lies just before its object. */
struct link {
    const struct link *next;
    uintptr_t previous;
};

static int visit_and_go_on(void *object, void *visit) {
    ((void (*)(uintptr_t))visit)((uintptr_t)object);
    return 1;
}

void heap_walk(void (*visit)(uintptr_t object)) {
    const struct layout *layout = &python.layout;
    /* During a collection, as in a finalizer, the lists are taken apart. */
    if (!python.gc_collecting || *python.gc_collecting) return;
    if (python.visit_objects) {
        python.visit_objects(visit_and_go_on, visit);
        return;
    }
    if (layout->gc_generations_to_garbage == ABSENT) return;
    const char *garbage = (const char *)python.gc_collecting + layout->gc_collecting_to_garbage;
    for (int generation = 0; generation < GENERATIONS; generation++) {
        const struct link *head =
            (const void *)(garbage - layout->gc_generations_to_garbage + generation * layout->gc_generation_size);
        for (const struct link *link = head->next; link != head; link = link->next) visit((uintptr_t)(link + 1));
    }
}
