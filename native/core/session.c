#include "core/session.h"

#include <errno.h>
#include <stdio.h>

static const uint8_t never_paused;
struct session session = {.pause_switch = &never_paused};
_Thread_local struct per_thread local __attribute__((tls_model("initial-exec")));

static void set_in_recorder(bool inside) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    local.in_recorder = inside;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

bool session_enter_to_close(void) {
    if (local.in_recorder || !session_is_ours()) return false;
    set_in_recorder(true);
    local.saved_errno = errno;
    if (lock_acquire(&session.lock)) return true;
    /* The holder was interrupted for good, by a handler that jumped away. The journal stays unfinished. */
    STORE(session.active, false);
    STORE(session.pid, 0);
    set_in_recorder(false);
    return false;
}

bool session_enter(void) {
    if (!LOAD(session.active) || !session_enter_to_close()) return false;
    if (LOAD(session.active)) return true;
    session_leave();
    return false;
}

void session_leave(void) {
    ASSERT_LOCKED();
    lock_release(&session.lock);
    errno = local.saved_errno;
    set_in_recorder(false);
}

void session_open_pause_switch(const char *folder) {
    char path[OS_LONGEST_PATH];
    snprintf(path, sizeof path, "%s/pause", folder);
    const uint8_t *mapped = os_file_map_first_byte(path);
    /* An earlier recording's page stays mapped, since another thread may be reading it. */
    STORE(session.pause_switch, mapped ? mapped : &never_paused);
}
