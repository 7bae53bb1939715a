#include "core/session.h"

#include <stdio.h>

static const uint8_t never_paused;
struct session session = {.pause_switch = &never_paused};
_Thread_local struct per_thread local __attribute__((tls_model("initial-exec")));

static void set_in_recorder(bool inside) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    local.in_recorder = inside;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static bool take_lock(void) {
    set_in_recorder(true);
    local.saved_errors = os_save_errors();
    if (lock_acquire(&session.lock)) return true;
    /* The holder was interrupted for good, by a handler that jumped away. The journal stays unfinished. */
    STORE(session.active, false);
    STORE(session.pid, 0);
    set_in_recorder(false);
    return false;
}

bool session_enter_to_close(void) { return !local.in_recorder && session_is_ours() && take_lock(); }

static bool stay_if_active(void) {
    if (LOAD(session.active)) return true;
    session_leave();
    return false;
}

bool session_enter(void) { return LOAD(session.active) && session_enter_to_close() && stay_if_active(); }

bool session_try_enter(void) {
    local.saved_errors = os_save_errors();
    if (!lock_try(&session.lock)) return false;
    set_in_recorder(true);
    return true;
}

bool session_enter_from_python(void) {
    static bool *was_ours, has_tried; /* a fork clears the first, and the lock guards changes to both */
    bool *known = LOAD(was_ours);
    if (known && PEEK(*known)) return LOAD(session.active) && !local.in_recorder && take_lock() && stay_if_active();
    if (!session_enter()) return false;
    if (!has_tried) STORE(was_ours, os_uninherited_pages_new(sizeof *was_ours));
    has_tried = true;
    if (was_ours) STORE(*was_ours, true);
    return true;
}

void session_leave(void) {
    ASSERT_LOCKED();
    lock_release(&session.lock);
    os_restore_errors(local.saved_errors);
    set_in_recorder(false);
}

void session_open_pause_switch(const char *folder) {
    char path[OS_LONGEST_PATH];
    snprintf(path, sizeof path, "%s/pause", folder);
    const uint8_t *mapped = os_file_map_first_byte(path);
    session.pause_switch = mapped ? mapped : &never_paused;
}

void session_close_pause_switch(void) {
    ASSERT_LOCKED();
    if (session.pause_switch != &never_paused) pages_free((void *)session.pause_switch, 1);
    session.pause_switch = &never_paused;
}
