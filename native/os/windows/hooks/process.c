/* The process's folder, its children, and the ends of it that run no exit handler. */
#include <string.h>

#include "cpu/lifecycle.h"
#include "cpu/usage.h"
#include "cpu/watcher.h"
#include "gpu/tracer.h"
#include "memory/reconcile.h"
#include "os/windows/hooks/hooks.h"
#include "stack/folders.h"

#define REMEMBERED_CHILDREN 1024

static bool has_gpu;

void exit_prepare(bool with_gpu) { STORE(has_gpu, with_gpu); }

/* ExitProcess kills the other threads first. Had the watcher just suspended this one, nobody would resume it. */
static void WINAPI hook_ExitProcess(UINT status) {
    watcher_stop();
    if (LOAD(has_gpu)) tracer_release();
    reconcile_before_exit();
    lifecycle_before_exit();
    ExitProcess(status);
}

const struct hook exit_hooks[] = {HOOK(ExitProcess), {0}};

/* A program may ask about the same child again. */
static bool is_news(os_id child, FILETIME created) {
    static uint64_t noted[REMEMBERED_CHILDREN];
    uint64_t mark = mix((uint64_t)created.dwLowDateTime << 32 | (uint32_t)child);
    return __atomic_exchange_n(&noted[mark % LENGTH(noted)], mark, __ATOMIC_RELAXED) != mark;
}

/* A child that cannot be recorded is still known by its program, the line that waited for it, and its own CPU time. */
static void note_end_of(HANDLE process) {
    os_id child = (os_id)GetProcessId(process);
    FILETIME created, exited, kernel, user;
    if (parent_of(process) != os_process_id() || !GetProcessTimes(process, &created, &exited, &kernel, &user) ||
        !is_news(child, created))
        return;
    wchar_t wide[MAX_PATH];
    char path[OS_LONGEST_PATH];
    narrow_path(wide, GetProcessImageFileNameW(process, wide, LENGTH(wide)), path);
    PROCESS_MEMORY_COUNTERS memory = {0};
    GetProcessMemoryInfo(process, &memory, sizeof memory);
    const char *slash = strrchr(path, '/');
    usage_note_child(child, slash ? slash + 1 : path, ns_of(kernel) + ns_of(user),
                     (uint32_t)(memory.PeakWorkingSetSize >> 10));
}

static BOOL WINAPI hook_GetExitCodeProcess(HANDLE process, DWORD *status) {
    BOOL is_known = GetExitCodeProcess(process, status);
    if (!is_known || *status == STILL_ACTIVE || !LOAD(session.active)) return is_known;
    int64_t saved_errors = os_save_errors();
    note_end_of(process);
    os_restore_errors(saved_errors);
    return is_known;
}

static BOOL WINAPI hook_SetCurrentDirectoryW(const wchar_t *path) {
    BOOL has_changed = SetCurrentDirectoryW(path);
    if (has_changed) folders_note_change();
    return has_changed;
}

const struct hook process_hooks[] = {HOOK(GetExitCodeProcess), HOOK(SetCurrentDirectoryW), {0}};
