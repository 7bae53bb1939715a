/* A thread is known by the low half of the id that `threading.get_native_id` gives. The kernel answers by that id, so
 * no port is kept, to run out or to mean another thread after a fork. */
#include <dlfcn.h>
#include <pthread.h>
#include <pthread/qos.h>
#include <sched.h>

#include "os/darwin/darwin.h"

#define EXIT_TIMEOUT_NS (100 * MILLISECONDS)

static uint64_t own_whole_id(void) {
    uint64_t id = 0;
    pthread_threadid_np(NULL, &id);
    return id;
}

os_id os_thread_id(void) { return (os_id)own_whole_id(); }

/* Ids count upwards over the whole system, so those of one process lie close together. */
bool read_thread(os_id thread, struct proc_threadinfo *info) {
    uint64_t own = own_whole_id(), id = own + (uint64_t)(int64_t)(int32_t)((uint32_t)thread - (uint32_t)own);
    return proc_pidinfo(getpid(), PROC_PIDTHREADID64INFO, id, info, sizeof *info) == (int)sizeof *info;
}

struct cpu_times os_cpu_times(os_id thread) {
    struct proc_threadinfo info;
    if (!read_thread(thread, &info)) return (struct cpu_times){-1, -1, -1};
    int64_t user = (int64_t)info.pth_user_time, total = user + (int64_t)info.pth_system_time;
    return (struct cpu_times){total, user, total};
}

int64_t os_cpu_ns(os_id thread) { return os_cpu_times(thread).exact; }

bool os_thread_state(os_id thread, struct thread_activity *activity) {
    struct proc_threadinfo info;
    if (!read_thread(thread, &info)) return false;
    *activity = (struct thread_activity){.blocked = info.pth_run_state != TH_STATE_RUNNING};
    return true;
}

void each_thread_port(bool (*visit)(os_id, thread_act_t, void *), void *argument) {
    thread_act_array_t ports;
    mach_msg_type_number_t count;
    if (task_threads(mach_task_self(), &ports, &count) != KERN_SUCCESS) return;
    for (const thread_act_t *port = ports; port < ports + count; port++) {
        if (!MACH_PORT_VALID(*port)) continue; /* it has just ended */
        thread_identifier_info_data_t info;
        mach_msg_type_number_t size = THREAD_IDENTIFIER_INFO_COUNT;
        bool is_alive = thread_info(*port, THREAD_IDENTIFIER_INFO, (thread_info_t)&info, &size) == KERN_SUCCESS;
        if (!is_alive || !visit((os_id)info.thread_id, *port, argument)) mach_port_deallocate(mach_task_self(), *port);
    }
    vm_deallocate(mach_task_self(), (vm_address_t)ports, count * sizeof *ports);
}

static bool visit_by_id(os_id thread, thread_act_t port, void *visit) {
    (void)port;
    ((void (*)(os_id))visit)(thread);
    return false;
}

void os_each_thread(void (*visit)(os_id thread)) { each_thread_port(visit_by_id, visit); }

/* Libpthread exports it, though no header has it. It is right in the child of a fork too. */
pthread_t pthread_main_thread_np(void);

bool os_is_main_thread(os_id thread) {
    uint64_t id;
    return pthread_threadid_np(pthread_main_thread_np(), &id) == 0 && (os_id)id == thread;
}

/* Nothing that the watcher calls opens a file. At a lower class its timers would be put off, to fire with others. */
bool os_thread_isolate(void) {
    pthread_setname_np("heatline");
    pthread_set_qos_class_self_np(QOS_CLASS_USER_INTERACTIVE, 0);
    return false;
}

/* After a fork of a process that has ever had a second thread, Objective-C aborts the child at the first use of a
 * class, as by `urllib.request.getproxies`. So once the watcher has stopped for a fork and the caller is alone,
 * libpthread's note of that is taken back. It makes the note again with the next thread. */
static void forget_other_threads(void) {
    struct proc_taskinfo task;
    int *is_threaded = dlsym(RTLD_DEFAULT, "__is_threaded");
    bool is_alone =
        proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &task, sizeof task) == (int)sizeof task && task.pti_threadnum == 1;
    if (is_alone && is_threaded && *is_threaded == 1 && pthread_is_threaded_np()) *is_threaded = 0;
}

void os_thread_join(uintptr_t handle, const os_id *id) {
    pthread_join((pthread_t)handle, NULL);
    /* The join returns a moment before the kernel takes the thread off its list. */
    for (int64_t deadline = os_now_ns() + EXIT_TIMEOUT_NS; os_cpu_ns(*id) >= 0 && os_now_ns() < deadline;)
        sched_yield();
    forget_other_threads();
}
