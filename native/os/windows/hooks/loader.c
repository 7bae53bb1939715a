/* Keep every loaded module hooked, those that arrive later too.
 *
 * The loader tells of a module while it holds its own lock. So nothing of the loader's is called with `patching` held.
 */
#include <string.h>

#include "core/libraries.h"
#include "cpu/greenlets.h"
#include "cpu/watcher.h"
#include "cpython/interpreter.h"
#include "gpu/interposers.h"
#include "journal/journal.h"
#include "os/windows/hooks/hooks.h"

/* From Microsoft's documentation of LdrDllNotification. */
enum { MODULE_LOADED = 1, MODULE_UNLOADED = 2 };

struct notification {
    ULONG flags;
    const UNICODE_STRING *path, *name;
    HMODULE module;
    ULONG size;
};

typedef void CALLBACK listener(ULONG reason, const struct notification *notification, void *context);

/* Guarded by `patching`. */
static bool hooked;
static char system_folder[OS_LONGEST_PATH];
static struct unfinished {
    HMODULE module;
    enum importer importer;
} unfinished[64];
static size_t unfinished_count;

static struct lock patching;

static bool has_any(const char *path, const char *const *names) {
    while (*names && !path_has(path, *names)) names++;
    return *names;
}

static enum library_kind kind_of(struct range code, const char *path) {
    static const char *const runtime_names[] = {
        "/ntdll.dll",  "/kernel32.dll", "/kernelbase.dll", "/win32u.dll", "/ucrtbase.dll",         "/vcruntime140",
        "/msvcrt.dll", "/ws2_32.dll",   "/mswsock.dll",    "/bcrypt.dll", "/bcryptprimitives.dll", NULL};
    if (range_holds(code, python.eval_loop.start)) return LIBRARY_INTERPRETER;
    return range_holds(code, (uintptr_t)libraries_find) || has_any(path, runtime_names) ? LIBRARY_RUNTIME
                                                                                        : LIBRARY_OTHER;
}

static enum importer importer_of(struct range code, const char *path) {
    if (range_holds(code, python.eval_loop.start)) return IMPORTER_INTERPRETER;
    if (path_has(path, "/ucrtbase.dll")) return IMPORTER_C_RUNTIME;
    if (path_has(path, CUPTI_FILE)) return IMPORTER_CUPTI;
    if (path_has(path, "/nvcudart")) return IMPORTER_OTHER; /* from CUDA 13, its runtime may come with the driver */
    return path_has(path, system_folder) ? IMPORTER_SYSTEM : IMPORTER_OTHER;
}

/* Returns false if it could not be hooked. */
static bool patch(HMODULE module, enum importer importer) {
    enum patching result = imports_patch(module, importer);
    if (result != PATCH_TOO_EARLY || unfinished_count == LENGTH(unfinished)) return result == PATCH_DONE;
    unfinished[unfinished_count] = (struct unfinished){module, importer};
    STORE(unfinished_count, unfinished_count + 1);
    return true;
}

static void unlock(bool is_complete) {
    lock_release(&patching);
    if (!is_complete) journal_lock_and_note(PROBLEM_UNHOOKED_LIBRARY);
}

static bool add_module(HMODULE module, const char *path, void *unused) {
    (void)unused;
    struct range code = code_of(module);
    if (!code.end || !lock_acquire(&patching)) return true;
    bool is_new = hooked && !libraries_find(code.start);
    if (is_new) libraries_add(code, kind_of(code, path), path);
    unlock(!is_new || range_holds(code, (uintptr_t)add_module) || patch(module, importer_of(code, path)));
    return true;
}

static void remove_module(HMODULE module) {
    if (!lock_acquire(&patching)) return;
    libraries_remove(code_of(module).start);
    for (size_t index = unfinished_count; index--;) {
        if (unfinished[index].module != module) continue;
        unfinished[index] = unfinished[unfinished_count - 1];
        STORE(unfinished_count, unfinished_count - 1);
    }
    unlock(true);
}

static void CALLBACK on_notification(ULONG reason, const struct notification *news, void *unused) {
    static char path[OS_LONGEST_PATH]; /* the loader's lock guards it */
    if (!LOAD(hooked)) return;
    int64_t saved_errors = os_save_errors();
    if (reason == MODULE_UNLOADED) remove_module(news->module);
    if (reason == MODULE_LOADED) {
        narrow_path(news->path->Buffer, news->path->Length / sizeof(wchar_t), path);
        add_module(news->module, path, unused);
        watcher_look_for_threads();
    }
    os_restore_errors(saved_errors);
}

/* Microsoft says that the news of a module may come before its imports are filled in. */
void os_hooks_refresh(void) {
    if (!LOAD(unfinished_count) || !lock_acquire(&patching)) return;
    size_t count = unfinished_count;
    bool is_complete = true;
    STORE(unfinished_count, 0);
    for (size_t index = 0; index < count; index++)
        is_complete &= patch(unfinished[index].module, unfinished[index].importer);
    unlock(is_complete);
}

static bool listen(void) {
    static void *registration; /* for good, as the library is never unloaded */
    NTSTATUS(NTAPI * subscribe)
    (ULONG, listener *, void *, void **) = system_function(L"ntdll.dll", "LdrRegisterDllNotification");
    return registration || (subscribe && subscribe(0, on_notification, NULL, &registration) >= 0);
}

void loader_hook_all(void) {
    wchar_t folder[MAX_PATH + 1];
    UINT length = MIN(GetSystemDirectoryW(folder, MAX_PATH), MAX_PATH);
    folder[length++] = '\\';
    bool listens = listen();
    if (!lock_acquire(&patching)) return;
    narrow_path(folder, length, system_folder);
    libraries_clear();
    STORE(hooked, true);
    unlock(listens);
    each_module(add_module, NULL);
}

static bool restore(HMODULE module, const char *path, void *unused) {
    (void)path, (void)unused;
    if (!lock_acquire(&patching)) return false;
    imports_restore(module);
    unlock(true);
    return true;
}

void os_hooks_remove(void) {
    if (!lock_acquire(&patching)) return;
    STORE(hooked, false);
    STORE(unfinished_count, 0);
    unlock(true);
    each_module(restore, NULL);
}

/* ctypes and cffi reach malloc this way. Others get the real function, since some ask in order to rewrite its code. */
static bool calls_for_python(uintptr_t caller) {
    const struct library *library = libraries_find(caller);
    return library && has_any(library->path, (const char *const[]){"/_ctypes.", "/_cffi_backend.", NULL});
}

static void *WINAPI hook_GetProcAddress(HMODULE module, const char *name) {
    void *found = (void *)GetProcAddress(module, name);
    if (!found || IS_INTRESOURCE(name) || !LOAD(session.active)) return found;
    int64_t saved_errors = os_save_errors();
    os_hooks_refresh();
    if (strcmp(name, GREENLET_INITIALIZER) == 0)
        found = greenlets_wrap_initializer(found);
    else if (interposers_want(name))
        found = imports_interposer(name, found) ?: found;
    else if (calls_for_python(CALLER))
        found = imports_replacement(name, found, IMPORTER_OTHER) ?: found;
    os_restore_errors(saved_errors);
    return found;
}

const struct hook loader_hooks[] = {HOOK(GetProcAddress), {0}};
