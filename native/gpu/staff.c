#include "gpu/staff.h"

#include "base/session.h"
#include "cpython/interpreter.h"
#include "gpu/calls.h"
#include "time/threads.h"

void staff_join(void) {
    /* CUPTI also hands back buffers on a thread of the program's that resets a device. */
    if (calls_were_made_here() || !session_enter()) return;
    struct thread *thread = threads_own();
    if (thread && thread->role == ROLE_LIBRARY && !own_thread_state()) threads_leave_out_own();
    session_leave();
}
