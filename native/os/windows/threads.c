/* Finding, opening and starting threads. */
#include <stdlib.h>

#include "os/windows/win32.h"

#define ACCESS (THREAD_QUERY_INFORMATION | THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | SYNCHRONIZE)
#define KEPT_THREADS 2048
#define JOIN_TIMEOUT_MS 5000

/* The documented way to list threads takes a snapshot of the whole system, which takes tens of milliseconds. */
static NTSTATUS(NTAPI *next_thread)(HANDLE process, HANDLE previous, ACCESS_MASK access, ULONG, ULONG, HANDLE *next);

static os_id main_thread;
static int64_t main_thread_created;
static _Thread_local struct opened_thread *kept;

os_id os_thread_id(void) { return (os_id)GetCurrentThreadId(); }

bool os_is_main_thread(os_id thread) { return thread == main_thread; }

/* Python's ident is the id itself, and the layouts say so. */
const os_id *os_thread_id_place(uintptr_t ident) {
    (void)ident;
    return NULL;
}

static bool has_ended(HANDLE thread) { return WaitForSingleObject(thread, 0) != WAIT_TIMEOUT; }

void os_each_thread(void (*visit)(os_id thread)) {
    HANDLE thread = NULL, next;
    while (next_thread && next_thread(GetCurrentProcess(), thread, ACCESS, 0, 0, &next) >= 0) {
        if (thread) CloseHandle(thread);
        thread = next;
        if (!has_ended(thread)) visit((os_id)GetThreadId(thread));
    }
    if (thread) CloseHandle(thread);
}

static void forget(struct opened_thread *thread) {
    if (thread->handle) CloseHandle(thread->handle);
    *thread = (struct opened_thread){0};
}

struct opened_thread *thread_open(os_id id, struct opened_thread *spare) {
    if (id == os_thread_id()) {
        *spare = (struct opened_thread){.id = id, .handle = GetCurrentThread()};
        return spare;
    }
    struct opened_thread *thread = kept ? &kept[(uint32_t)id / 4 % KEPT_THREADS] : spare; /* ids are multiples of 4 */
    if (kept && thread->id == id) return thread;
    HANDLE handle = OpenThread(ACCESS, FALSE, (DWORD)id);
    if (!handle) return NULL;
    /* The id of a thread that has ended may since have gone to another process. */
    if (GetProcessIdOfThread(handle) != GetCurrentProcessId() || has_ended(handle)) {
        CloseHandle(handle);
        return NULL;
    }
    if (kept) forget(thread);
    *thread = (struct opened_thread){.id = id, .handle = handle, .cpu_ns = -1};
    return thread;
}

void thread_close(struct opened_thread *thread, const struct opened_thread *spare) {
    if (thread == spare && thread->handle != GetCurrentThread()) forget(thread);
}

int64_t os_cpu_ns(os_id id) {
    struct opened_thread spare, *thread = thread_open(id, &spare);
    if (!thread) return -1;
    int64_t cpu_ns = cpu_ns_of(thread->handle);
    /* An open handle keeps the clock of a thread that has ended. */
    if (thread != &spare && cpu_ns <= thread->cpu_ns && has_ended(thread->handle)) {
        forget(thread);
        return -1;
    }
    thread->cpu_ns = cpu_ns;
    thread_close(thread, &spare);
    return cpu_ns;
}

struct cpu_times os_cpu_times(os_id id) {
    struct opened_thread spare, *thread = thread_open(id, &spare);
    if (!thread) return (struct cpu_times){-1, -1, -1};
    struct cpu_times times = cpu_times_of(thread->handle);
    thread_close(thread, &spare);
    return times;
}

static void keep_if_oldest(os_id id) {
    struct opened_thread spare, *thread = thread_open(id, &spare);
    if (!thread) return;
    FILETIME created, exited, kernel, user;
    if (GetThreadTimes(thread->handle, &created, &exited, &kernel, &user)) {
        int64_t when = (int64_t)created.dwHighDateTime << 32 | created.dwLowDateTime;
        if (when < main_thread_created) main_thread = id, main_thread_created = when;
    }
    thread_close(thread, &spare);
}

void threads_prepare(void) {
    next_thread = system_function(L"ntdll.dll", "NtGetNextThread");
    main_thread = os_thread_id();
    main_thread_created = INT64_MAX;
    os_each_thread(keep_if_oldest);
}

struct start {
    void *(*run)(void *);
    void *argument;
    HANDLE done; /* the thread's own copy, if it can be joined */
};

static DWORD WINAPI run_profiler_thread(void *block) {
    struct start start = *(struct start *)block;
    free(block);
    start.run(start.argument);
    sleeps_forget();
    for (size_t index = 0; kept && index < KEPT_THREADS; index++) forget(&kept[index]);
    pages_free(kept, KEPT_THREADS * sizeof *kept);
    kept = NULL;
    if (start.done) SetEvent(start.done), CloseHandle(start.done);
    return 0;
}

/* The handle is an event, because the thread itself cannot end while its joiner holds the loader's lock. */
bool os_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes, uintptr_t *handle) {
    struct start *start = malloc(sizeof *start);
    if (!start) return false;
    *start = (struct start){run, argument, NULL};
    HANDLE process = GetCurrentProcess(), done = handle ? CreateEventW(NULL, TRUE, FALSE, NULL) : NULL, thread = NULL;
    if (!handle || (done && DuplicateHandle(process, done, process, &start->done, 0, FALSE, DUPLICATE_SAME_ACCESS)))
        thread = CreateThread(NULL, stack_bytes, run_profiler_thread, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!thread) {
        if (start->done) CloseHandle(start->done);
        if (done) CloseHandle(done);
        free(start);
        return false;
    }
    CloseHandle(thread);
    if (handle) *handle = (uintptr_t)done;
    return true;
}

/* A new thread does not start while the loader's lock is held either. Once it does, it finds that it is to stop. */
void os_thread_join(uintptr_t handle, const os_id *id) {
    (void)id;
    WaitForSingleObject((HANDLE)handle, JOIN_TIMEOUT_MS);
    CloseHandle((HANDLE)handle);
}

bool os_thread_isolate(void) {
    /* Otherwise a program that fills every core would keep its samples away, or be left suspended for a time slice. */
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_HIGHEST);
    sleeps_refine();
    kept = pages_new(KEPT_THREADS * sizeof *kept);
    return true; /* handles take no number that a program expects */
}
