/* Samples a thread from another one, as a back end does that suspends threads. The main thread stands still while a
 * second one describes it to the attribution rules by hand. It needs AddressSanitizer. Usage: other_thread FOLDER */
#include <pthread.h>

#include "core/libraries.h"
#include "cpu/attribution.h"
#include "world.h"

#define OFF_CPU_MS 30

int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const void *, size_t), void (*on_free)(const void *));

static unsigned char eval_loop[64], library[64];
static struct thread *target;
static _Thread_local bool is_sampling;

/* The suspended thread could hold the allocator's lock. */
static void on_free(const void *block) { CHECK(!block || !is_sampling); }

static void on_malloc(const void *block, size_t size) { (void)size, on_free(block); }

static void *ask_for_own_state(void) {
    CHECK(!"the rules asked for the sampling thread's own state");
    return NULL;
}

static struct range range_of(const unsigned char *code) {
    return (struct range){(uintptr_t)code, (uintptr_t)code + 64};
}

static void sample(const unsigned char *address, int cpu_ms, int user_ms, long page_faults, long switches) {
    struct interruption interruption = {
        .instruction_pointer = (uintptr_t)address,
        .python_state = thread_state,
        .times = {cpu_ms * MILLISECONDS, user_ms * MILLISECONDS, cpu_ms * MILLISECONDS},
        .page_faults = page_faults,
        .voluntary_switches = switches,
    };
    CHECK(session_enter());
    is_sampling = true;
    CHECK(cpu_wants_sample(target));
    cpu_sample(target, &interruption);
    is_sampling = false;
    session_leave();
}

static void *take_samples(void *unused) {
    sample(eval_loop, 10, 10, 0, 1);    /* 10 ms of Python */
    sample(library + 8, 30, 30, 0, 2);  /* 20 ms in the library */
    sample(library + 32, 35, 35, 0, 3); /* 5 ms at a system call of the library's */
    sample(eval_loop, 43, 41, 1, 4);    /* 6 ms of Python, and 2 ms in its page fault */
    for (int slept = 0; slept < OFF_CPU_MS; slept++) os_nap();
    sample(eval_loop, 44, 42, 1, 4); /* 1 ms of Python; it never blocked, so for the rest it was preempted */
    CHECK(!local.thread && !local.thread_session);
    return unused;
}

/* Every cell must be the target's, on the innermost line of its stack, or in the library below that line. */
static int64_t total(enum metric metric, enum function_kind innermost) {
    enum table table = TABLE_CELLS + journal->generation % 2;
    int64_t sum = 0;
    for (uint32_t index = 0; index < journal->tables[table].count; index++) {
        struct cell cell = RECORDS(struct cell, table)[index];
        enum function_kind kind = FUNCTIONS[FRAMES[STACKS[cell.stack].frame].function].kind;
        uint32_t stack = kind == FUNCTION_LIBRARY ? STACKS[cell.stack].parent : cell.stack;
        CHECK(cell.thread == target->record && LINES[FRAMES[STACKS[stack].frame].line].number == FIRST_LINE + DEPTH);
        if (cell.metric == metric && kind == innermost) sum += cell.weight;
    }
    return sum;
}

int main(int count, char **arguments) {
    CHECK(count == 2 && __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free));
    python.layout = *layout_at(0);
    python.eval_loop = range_of(eval_loop);
    CHECK(libraries_add(python.eval_loop, LIBRARY_INTERPRETER, "/python"));
    CHECK(libraries_add(range_of(library), LIBRARY_OTHER, "/libwork.so"));
    const struct instruction *call = &os_system_call_instruction;
    memcpy(library + 32 - call->size, call->bytes, call->size);
    open_world();
    build_world();
    open_recording(arguments[1]);
    python.this_thread_state = ask_for_own_state;
    target = own_thread();
    target->sampling->charged = (struct cpu_times){0};
    session_leave();

    pthread_t sampler;
    CHECK(pthread_create(&sampler, NULL, take_samples, NULL) == 0 && pthread_join(sampler, NULL) == 0);

    CHECK(session_enter() && thread_counts.ever == 1 && THREADS[target->record].tid == os_thread_id());
    CHECK(total(METRIC_PYTHON, FUNCTION_PYTHON) == 17 * MILLISECONDS && !total(METRIC_PYTHON, FUNCTION_LIBRARY));
    CHECK(total(METRIC_NATIVE, FUNCTION_LIBRARY) == 20 * MILLISECONDS && !total(METRIC_NATIVE, FUNCTION_PYTHON));
    CHECK(total(METRIC_SYSTEM, FUNCTION_LIBRARY) == 5 * MILLISECONDS);
    CHECK(total(METRIC_SYSTEM, FUNCTION_PYTHON) == 2 * MILLISECONDS);
    CHECK(total(METRIC_PREEMPTED, FUNCTION_PYTHON) >= (OFF_CPU_MS - 1) * MILLISECONDS);
    discard_recording();
    return 0;
}
