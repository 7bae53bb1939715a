#include "cpu/suspended.h"

#include "base/filter.h"
#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "journal/timeline.h"
#include "stack/coroutines.h"

#define SAMPLED_PER_TICK 16 /* more than this take turns, and each stands for its share of the rest */
#define MOST_DELEGATES 3

enum kind { TASK, DELEGATE, GREENLET };

union entry {
    uint64_t word;
    struct {
        uint64_t thread : 16, kind : 2;
        uint64_t link : 46; /* the address of the delegate or the holder, in words */
    };
};

static struct lock lock;
static struct map entries; /* by coroutine or frame */
static struct filter listed;
static bool is_open, has_seen_greenlets;
static size_t next_slot;
static struct map hint; /* a copy of `entries` for those without the lock, who only prefetch from it */

static _Thread_local struct {
    uint32_t session;
    uint16_t record;
    bool has_greenlets;
} own __attribute__((tls_model("initial-exec")));

static uintptr_t link_of(union entry entry) { return (uintptr_t)entry.link * sizeof(uintptr_t); }

static uint16_t own_thread_record(void) {
    if (own.session != PEEK(session.number) && session_enter()) {
        const struct thread *thread = own_thread();
        own.record = thread ? thread->record : SHARED_THREAD_RECORD;
        own.session = session.number;
        session_leave();
    }
    return own.record;
}

static void add(uintptr_t key, enum kind kind, uintptr_t link) {
    union entry entry = {.thread = own_thread_record(), .kind = kind, .link = link / sizeof link};
    if (!LOAD(session.active) || !lock_acquire(&lock)) return;
    uint64_t *known = map_find(&entries, key);
    if (known)
        *known = entry.word;
    else if (is_open && map_insert(&entries, key, entry.word))
        filter_add(&listed, key);
    if (kind == TASK && link && (known = map_find(&entries, link))) {
        union entry delegate = {*known};
        delegate.kind = DELEGATE;
        *known = delegate.word;
    }
    STORE(hint.entries, entries.entries);
    STORE(hint.capacity, entries.capacity);
    lock_release(&lock);
}

void suspended_add_task(uintptr_t coroutine, uintptr_t delegate) { add(coroutine, TASK, delegate); }

void suspended_add_greenlet(uintptr_t frame, uintptr_t holder) {
    if (!own.has_greenlets) STORE(has_seen_greenlets, true);
    own.has_greenlets = true;
    add(frame, GREENLET, holder);
}

static void remove_locked(uintptr_t key) {
    if (map_remove(&entries, key, NULL)) filter_remove(&listed, key);
}

void suspended_remove(uintptr_t key) {
    if (!filter_may_hold(&listed, key) || !LOAD(session.active) || !lock_acquire(&lock)) return;
    remove_locked(key);
    lock_release(&lock);
}

void suspended_prefetch(uintptr_t coroutine) {
    struct map seen = {.entries = PEEK(hint.entries), .capacity = PEEK(hint.capacity)};
    if (seen.entries && seen.capacity) __builtin_prefetch(seen.entries + map_home(&seen, coroutine), 1);
    __builtin_prefetch(&listed.counts[filter_slot(coroutine)], 1);
}

static bool is_own_greenlet(struct map_entry slot) {
    union entry entry = {slot.value};
    return slot.key && entry.kind == GREENLET && entry.thread == own.record;
}

void suspended_end_thread(void) {
    /* On macOS, a thread's own storage has been cleared by now. */
    bool may_have_some = own.session ? own.has_greenlets && own.session == PEEK(session.number)
                                     : PEEK(has_seen_greenlets) && own_thread_record() != SHARED_THREAD_RECORD;
    if (!may_have_some || !LOAD(session.active) || !lock_acquire(&lock)) return;
    for (size_t slot = 0; slot < entries.capacity; slot++)
        while (is_own_greenlet(entries.entries[slot])) remove_locked(entries.entries[slot].key);
    lock_release(&lock);
}

void suspended_open(void) {
    /* After a fork, another thread may have left these half changed. */
    lock = (struct lock){0};
    entries = (struct map){0};
    filter_clear(&listed);
    is_open = true;
}

void suspended_close(void) {
    if (!lock_acquire(&lock)) return;
    is_open = false;
    map_clear(&entries);
    lock_release(&lock);
}

struct choice {
    union entry entry;
    size_t length;
    uintptr_t chain[1 + MOST_DELEGATES];
};

static struct choice choose(struct map_entry slot) {
    struct choice choice = {{slot.value}, 1, {slot.key}};
    for (union entry entry = choice.entry;
         entry.kind != GREENLET && entry.link && choice.length < LENGTH(choice.chain);) {
        const uint64_t *delegate = map_find(&entries, link_of(entry));
        if (!delegate || (union entry){*delegate}.kind != DELEGATE) break;
        choice.chain[choice.length++] = link_of(entry);
        entry.word = *delegate;
    }
    return choice;
}

static bool is_still_held(struct reader *reader, uintptr_t frame, uintptr_t holder) {
    return !holder || frame_of_object(reader, reader_word(reader, holder)) == frame;
}

static bool walk_choice(struct walk *walk, const struct choice *choice) {
    if (choice->entry.kind == TASK) return walk_coroutines(walk, choice->chain, choice->length);
    return choice->entry.kind == GREENLET && is_still_held(&walk->reader, choice->chain[0], link_of(choice->entry)) &&
           walk_greenlet(walk, choice->chain[0]);
}

void suspended_sample(struct tick *tick) {
    struct choice chosen[SAMPLED_PER_TICK];
    if (!tick->can_read_stacks || !lock_acquire(&lock)) return;
    size_t total = entries.count, count = 0;
    while (count < MIN(total, SAMPLED_PER_TICK)) {
        next_slot = (next_slot + 1) & (entries.capacity - 1);
        if (entries.entries[next_slot].key) chosen[count++] = choose(entries.entries[next_slot]);
    }
    lock_release(&lock);
    tick->is_eventful |= total && tick->ran_ns;

    for (const struct choice *choice = chosen; choice < chosen + count; choice++) {
        walk_begin(tick->walk, tick->method);
        if (!walk_choice(tick->walk, choice) || !timeline_enter()) continue;
        int64_t weight = tick->length_ns * (int64_t)total / (int64_t)count;
        timeline_add((struct cost){walk_intern(tick->walk), choice->entry.thread, METRIC_AWAIT, 0, 1, weight});
        session_leave();
    }
}
