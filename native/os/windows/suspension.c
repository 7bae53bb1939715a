/* Looking at a thread by suspending it for a moment. That ends no wait and runs none of the program's code. Only the
 * watcher does it, so two threads never suspend each other. */
#include <string.h>

#include "os/windows/win32.h"

/* Every system call is made by a stub that starts with `mov r10, rcx; mov eax, NUMBER`, and returns within 32 bytes. */
static const unsigned char stub_start[] = {0x4c, 0x8b, 0xd1, 0xb8};
#define STUB_BYTES 32
#define STUB_ALIGNMENT 16
#define AFTER_SYSTEM_CALL 0x14

const struct instruction os_system_call_instruction = {2, {0x0f, 0x05}};

/* A blocked thread wakes in the kernel to be suspended, and again to be resumed. That moves its clock, by less than
 * this. */
#define MOST_DISTURBANCE_NS MILLISECONDS
#define LONG_WAIT_NS (200 * MILLISECONDS)
#define DIGESTED_WORDS 32
#define UNKNOWN_LOCK 1
#define WAITERS 4096

/* In any call that is not listed, such as a read, a thread may be working or waiting. */
static struct known_call {
    const char *name;
    enum system_call kind;
    uintptr_t stub;
} known_calls[] = {
    {"NtWaitForSingleObject", WAITS_ON_LOCK, 0},
    {"NtWaitForMultipleObjects", WAITS_ON_LOCK, 0},
    {"NtWaitForAlertByThreadId", WAITS_ON_LOCK, 0},
    {"NtWaitForKeyedEvent", WAITS_ON_LOCK, 0},
    {"NtSignalAndWaitForSingleObject", WAITS_ON_LOCK, 0},
    {"NtDelayExecution", ONLY_WAITS, 0},
    {"NtRemoveIoCompletion", ONLY_WAITS, 0},
    {"NtRemoveIoCompletionEx", ONLY_WAITS, 0},
    {"NtWaitForWorkViaWorkerFactory", ONLY_WAITS, 0},
    /* A thread often loses its core in the first three, to the one that it has woken. */
    {"NtAlertThreadByThreadId", NEVER_WAITS, 0},
    {"NtReleaseSemaphore", NEVER_WAITS, 0},
    {"NtSetEvent", NEVER_WAITS, 0},
    {"NtAllocateVirtualMemory", NEVER_WAITS, 0},
    {"NtFreeVirtualMemory", NEVER_WAITS, 0},
    {"NtQueryVirtualMemory", NEVER_WAITS, 0},
    {"NtReadVirtualMemory", NEVER_WAITS, 0},
    {"NtQueryInformationThread", NEVER_WAITS, 0},
};

static struct waiter {
    os_id id;
    uintptr_t lock;
} waiters[WAITERS];

static struct opened_thread suspended_spare, *suspended;

void suspension_prepare(void) {
    for (struct known_call *call = known_calls; call < known_calls + LENGTH(known_calls); call++)
        call->stub = (uintptr_t)system_function(L"ntdll.dll", call->name);
}

static struct waiter *waiter_of(os_id id) { return &waiters[(uint32_t)id / 4 % WAITERS]; }

void note_waiting_on(uintptr_t lock) {
    os_id id = os_thread_id();
    STORE(waiter_of(id)->id, id);
    STORE(waiter_of(id)->lock, lock);
}

static enum system_call kind_of_call_at(uintptr_t address) {
    for (const struct known_call *call = known_calls; call < known_calls + LENGTH(known_calls); call++)
        if (call->stub && address - call->stub < STUB_BYTES) return call->kind;
    return MAY_WAIT;
}

/* The stub whose system call the thread is in, or 0. The thread is suspended there, so its page stays mapped. */
static uintptr_t stub_at(uintptr_t address) {
    uintptr_t stub = (address - AFTER_SYSTEM_CALL) / STUB_ALIGNMENT * STUB_ALIGNMENT;
    if (address - stub >= STUB_BYTES || !os_is_readable(stub)) return 0;
    return stub / PAGE_BYTES == address / PAGE_BYTES && memcmp((void *)stub, stub_start, sizeof stub_start) == 0 ? stub
                                                                                                                 : 0;
}

static uint64_t digest_of_stack(uintptr_t stack_pointer) {
    uint64_t words[DIGESTED_WORDS], digest = 0;
    if (!os_copy_memory(0, words, stack_pointer, sizeof words)) return 0;
    for (size_t index = 0; index < LENGTH(words); index++) digest = mix(digest ^ words[index]);
    return digest;
}

/* SuspendThread only asks. It is GetThreadContext that waits until the thread has stopped. */
static enum thread_look stop(struct opened_thread *thread, int64_t cpu_ns, struct interruption *interruption) {
    thread->look = (struct last_look){.most_cpu_ns = cpu_ns + MOST_DISTURBANCE_NS};
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL};
    if (thread->handle == GetCurrentThread() || SuspendThread(thread->handle) == (DWORD)-1) return LOOK_FAILED;
    if (!GetThreadContext(thread->handle, &context)) {
        ResumeThread(thread->handle);
        return LOOK_FAILED;
    }
    /* Security software puts a jump at the start of some stubs, so the waits are known by their place. */
    thread->look.call = kind_of_call_at(context.Rip);
    bool waits = thread->look.call >= ONLY_WAITS;
    uintptr_t stub = stub_at(context.Rip);
    /* A stub has more than one way into the kernel, and the rest of the recorder knows the usual one. */
    interruption->instruction_pointer = stub ? stub + AFTER_SYSTEM_CALL : context.Rip;
    interruption->stack_pointer = context.Rsp;
    thread->look.stack_pointer = context.Rsp;
    if (waits || (stub && thread->look.call != NEVER_WAITS)) thread->look.stack_digest = digest_of_stack(context.Rsp);
    bool is_at_work = !stub || (thread->look.call == NEVER_WAITS && os_cpu_clocks_are_exact());
    return waits ? LOOK_WAITING : is_at_work ? LOOK_RUNNING : LOOK_IN_CALL;
}

static bool is_on_a_core(const struct opened_thread *thread, int64_t cpu_ns) {
    return os_cpu_clocks_are_exact() && cpu_ns_of(thread->handle) != cpu_ns;
}

/* A thread that has run no more than the last look made it, and has the same calls on its stack, is left in peace. */
static bool is_still_in_call(struct last_look *look, int64_t cpu_ns) {
    if (!look->stack_digest || cpu_ns > look->most_cpu_ns || look->stack_digest != digest_of_stack(look->stack_pointer))
        return false;
    look->most_cpu_ns = cpu_ns; /* the disturbance is over */
    return true;
}

enum thread_look os_thread_suspend(os_id id, struct interruption *interruption) {
    struct opened_thread *thread = thread_open(id, &suspended_spare);
    if (!thread) return LOOK_FAILED;
    int64_t cpu_ns = (interruption->times = cpu_times_of(thread->handle)).exact;
    enum thread_look look = cpu_ns < 0 ? LOOK_FAILED : LOOK_WAITING;
    bool is_known =
        os_cpu_clocks_are_exact() && !is_on_a_core(thread, cpu_ns) && is_still_in_call(&thread->look, cpu_ns);
    if (cpu_ns >= 0 && !is_known && (look = stop(thread, cpu_ns, interruption)) != LOOK_FAILED)
        suspended = thread;
    else
        thread_close(thread, &suspended_spare);
    return look;
}

void os_thread_resume(os_id id) {
    (void)id;
    if (!suspended) return;
    ResumeThread(suspended->handle);
    thread_close(suspended, &suspended_spare);
    suspended = NULL;
}

/* Returns false if it could not look. Only a thread that is blocked is left suspended. */
static bool look_at(struct opened_thread *thread, struct thread_activity *activity) {
    int64_t cpu_ns = cpu_ns_of(thread->handle), now_ns = os_now_ns();
    struct last_look *look = &thread->look;
    if (is_on_a_core(thread, cpu_ns)) return true;
    bool is_same = is_still_in_call(look, cpu_ns) && (os_cpu_clocks_are_exact() || cpu_ns == thread->polled_cpu_ns);
    thread->polled_cpu_ns = cpu_ns; /* a sweep may have looked only a moment ago */
    if (!is_same) thread->in_call_since_ns = now_ns;
    /* Under a coarse clock, a thread that has just woken looks the same. That matters little after a long wait. */
    bool is_sure = is_same && (os_cpu_clocks_are_exact() || now_ns - thread->in_call_since_ns > LONG_WAIT_NS);
    enum thread_look found = is_sure ? LOOK_WAITING : stop(thread, cpu_ns, &(struct interruption){0});
    if (found == LOOK_FAILED) return false;
    /* Nor can it tell at once whether the thread works in a call that need not wait. A second look can. */
    bool is_blocked = found == LOOK_WAITING || (look->stack_digest && (is_same || os_cpu_clocks_are_exact()));
    struct waiter *waiter = waiter_of(thread->id);
    uintptr_t lock = LOAD(waiter->id) == thread->id ? LOAD(waiter->lock) : 0;
    if (is_blocked && lock != RECORDERS_LOCK)
        *activity = (struct thread_activity){true,
                                             lock
                                                 ?: look->call == WAITS_ON_LOCK ? UNKNOWN_LOCK
                                                                                : 0,
                                             look->stack_pointer, !is_sure};
    else if (!is_sure)
        ResumeThread(thread->handle);
    return true;
}

bool os_thread_wait(os_id id, struct thread_activity *activity) {
    *activity = (struct thread_activity){0};
    if (id == os_thread_id()) return true;
    struct opened_thread *thread = thread_open(id, &suspended_spare);
    if (!thread) return false;
    bool has_looked = look_at(thread, activity);
    if (activity->is_held)
        suspended = thread;
    else
        thread_close(thread, &suspended_spare);
    return has_looked;
}

bool os_thread_state(os_id id, struct thread_activity *activity) { return os_thread_wait(id, activity); }

/* Nothing of the program's is taken over to deliver samples, so nothing can be lost or blocked. */
void os_sampling_start(void) {}
void os_sampling_stop(void) {}
bool os_sampling_works(void) { return true; }
bool os_sampling_was_lost(void) { return false; }
bool os_blocks_samples(void) { return false; }
