/* A thread is sampled as it runs. Suspending it would give its registers, and so finer figures. But on the M4 any
 * signal can corrupt the results of Accelerate, and nobody has tried whether a suspension can. So it must be asked for.
 */
#include <stdlib.h>
#include <string.h>

#include "os/darwin/darwin.h"

#if defined(__x86_64__)
const struct instruction os_system_call_instruction = {2, {0x0f, 0x05}};
typedef x86_thread_state64_t registers;
enum { FLAVOR = x86_THREAD_STATE64, FLAVOR_COUNT = x86_THREAD_STATE64_COUNT };
#define REGISTERS(state) state.__rip, state.__rsp, 0
#else
const struct instruction os_system_call_instruction = {4, {0x01, 0x10, 0x00, 0xd4}}; /* svc 0x80 */
typedef arm_thread_state64_t registers;
enum { FLAVOR = ARM_THREAD_STATE64, FLAVOR_COUNT = ARM_THREAD_STATE64_COUNT };
#define REGISTERS(state)                                                                                               \
    arm_thread_state64_get_pc(state), arm_thread_state64_get_sp(state), arm_thread_state64_get_lr(state)
#endif

#define ADDRESS_BITS ((UINT64_C(1) << 47) - 1) /* the system's libraries keep a signature above them */

bool may_suspend;
static thread_act_t suspended;

/* Not later, when another thread may be changing the environment. */
__attribute__((constructor)) static void read_setting(void) {
    const char *setting = getenv("HEATLINE_SUSPEND_THREADS");
    may_suspend = setting && strcmp(setting, "1") == 0;
}

static bool suspend_if_wanted(os_id thread, thread_act_t port, void *wanted) {
    if (thread != *(const os_id *)wanted || thread_suspend(port) != KERN_SUCCESS) return false;
    suspended = port;
    return true;
}

static void read_registers(struct interruption *interruption) {
    registers state;
    mach_msg_type_number_t count = FLAVOR_COUNT;
    if (thread_get_state(suspended, FLAVOR, (thread_state_t)&state, &count) != KERN_SUCCESS) return;
    uintptr_t values[] = {REGISTERS(state)};
    interruption->instruction_pointer = values[0] & ADDRESS_BITS;
    interruption->stack_pointer = values[1] & ADDRESS_BITS;
    interruption->link_register = values[2] & ADDRESS_BITS;
}

enum thread_look os_thread_suspend(os_id thread, struct interruption *interruption) {
    struct proc_threadinfo info;
    if (!read_thread(thread, &info)) return LOOK_FAILED;
    bool is_running = info.pth_run_state == TH_STATE_RUNNING;
    /* It has given up its kernel stack, as most threads do that leave a core. */
    interruption->is_queued = info.pth_flags & TH_FLAGS_SWAPPED;
    if (may_suspend && is_running && !interruption->is_queued) each_thread_port(suspend_if_wanted, &thread);
    if (suspended) read_registers(interruption);
    interruption->times = os_cpu_times(thread);
    return is_running ? LOOK_RUNNING : LOOK_WAITING;
}

void os_thread_resume(os_id thread) {
    (void)thread;
    if (!suspended) return;
    thread_resume(suspended);
    mach_port_deallocate(mach_task_self(), suspended);
    suspended = MACH_PORT_NULL;
}
