
/* Keep every loaded object hooked, those that arrive later too. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "core/libraries.h"
#include "cpu/greenlets.h"
#include "cpu/watcher.h"
#include "gpu/interposers.h"
#include "journal/journal.h"
#include "os/linux/hooks/hooks.h"

#define MOST_ATTEMPTS 4

struct load_counts {
    unsigned long long loads, unloads;
};

struct pass {
    struct load_counts expected;
    bool started, outdated, incomplete;
};

/* Guarded by `patching`. */
static struct load_counts patched;
static bool hooked;

static struct lock patching;
static bool locked_for_fork;

static int count_loads(struct dl_phdr_info *object, size_t size, void *counts) {
    (void)size;
    *(struct load_counts *)counts = (struct load_counts){object->dlpi_adds, object->dlpi_subs};
    return 1;
}

/* Returns false if the object was already listed. */
static bool add_library(const struct dl_phdr_info *object) {
    struct range text = loaded_text(object);
    return loaded_add(text, object->dlpi_name, loaded_is_runtime(object) || range_holds(text, got_real("malloc")));
}

static int patch_if_new(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct pass *pass = data;
    if (!pass->started) {
        pass->started = true;
        pass->outdated = object->dlpi_adds != pass->expected.loads || object->dlpi_subs != pass->expected.unloads;
        if (pass->outdated) return 1;
        if (pass->expected.unloads != patched.unloads) libraries_clear();
        patched = pass->expected;
    }
    if (add_library(object)) pass->incomplete |= !got_patch(object);
    return 0;
}

static int restore(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    got_restore(object);
    return 0;
}

/* Returns false if there was nothing new. */
static bool begin_pass(struct pass *pass) {
    if (!lock_acquire(&patching)) return false;
    dl_iterate_phdr(count_loads, &pass->expected);
    bool is_new = hooked && (pass->expected.loads != patched.loads || pass->expected.unloads != patched.unloads);
    lock_release(&patching);
    return is_new;
}

static void patch_new_objects(void) {
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        struct pass pass = {0};
        if (!begin_pass(&pass)) return;
        /* The list also shows objects that another thread is still relocating. dladdr waits for that load to end. */
        Dl_info unused;
        dladdr(NULL, &unused);
        if (!lock_acquire(&patching)) return;
        if (hooked) dl_iterate_phdr(patch_if_new, &pass);
        lock_release(&patching);
        if (pass.outdated) continue;
        watcher_look_for_threads(); /* a library's initialiser may have started some before it was hooked */
        if (pass.incomplete) journal_lock_and_note(PROBLEM_UNHOOKED_LIBRARY);
        return;
    }
}

void os_hooks_refresh(void) {
    int saved_errno = errno;
    if (LOAD(session.active) && session_is_ours()) patch_new_objects();
    errno = saved_errno;
}

/* A child would inherit the loader's list lock held, and never get it. */
static void before_fork(void) {
    if (lock_acquire(&patching)) locked_for_fork = true;
}

static void after_fork_in_child(void) {
    locked_for_fork = false;
    lock_release(&patching);
}

static void after_fork_in_parent(void) {
    if (locked_for_fork) after_fork_in_child();
}

static void guard_forks(void) { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

void loader_hook_all(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    if (!lock_acquire(&patching)) return;
    libraries_clear();
    patched = (struct load_counts){0};
    hooked = true;
    lock_release(&patching);
    patch_new_objects();
}

void os_hooks_remove(void) {
    if (!lock_acquire(&patching)) return;
    hooked = false;
    dl_iterate_phdr(restore, NULL);
    lock_release(&patching);
}

/* dlopen and dlsym look at who called them, for RPATH and RTLD_NEXT. So each hook is a stub that asks one of the two
 * functions below and, unless that has the answer, jumps to the real function as if the program had called it. */
struct answer {
    void *value;
    uintptr_t is_final;
};

__attribute__((used)) struct answer answer_dlopen(const char *path, int flags) {
    if (!path || !strchr(path, '/') || strchr(path, '$')) return (struct answer){0}; /* the next dlsym catches up */
    void *handle = dlopen(path, flags);
    os_hooks_refresh();
    return (struct answer){handle, true};
}

/* ctypes and cffi reach malloc through dlsym, not through a table. */
__attribute__((used)) struct answer answer_dlsym(void *handle, const char *name) {
    os_hooks_refresh();
    if (handle == RTLD_NEXT || !LOAD(session.active)) return (struct answer){0};
    if (strcmp(name, GREENLET_INITIALIZER) == 0)
        return (struct answer){greenlets_wrap_initializer(dlsym(handle, name)), true};
    if (got_interposes(name)) {
        void *found = dlsym(handle, name), *trampoline = found ? interposers_wrap(name, found) : NULL;
        return (struct answer){trampoline, trampoline != NULL};
    }
    uintptr_t real;
    void *replacement = got_replacement(name, &real);
    if (!replacement) return (struct answer){0};
    void *found = dlsym(handle, name);
    /* A non-PIE program answers with its own stub, which is hooked already. */
    return (struct answer){replacement, (uintptr_t)found == real};
}

#if defined(__x86_64__)
#define STUB_BODY(name)                                                                                                \
    "endbr64\n sub $24, %rsp\n .cfi_def_cfa_offset 32\n mov %rdi, (%rsp)\n mov %rsi, 8(%rsp)\n"                        \
    "call answer_" name "\n"                                                                                           \
    "mov (%rsp), %rdi\n mov 8(%rsp), %rsi\n add $24, %rsp\n .cfi_def_cfa_offset 8\n"                                   \
    "test %rdx, %rdx\n jz " name "@PLT\n ret\n"
#else
#define STUB_BODY(name)                                                                                                \
    "hint 34\n stp x29, x30, [sp, -32]!\n .cfi_def_cfa_offset 32\n .cfi_offset 29, -32\n .cfi_offset 30, -24\n"        \
    "mov x29, sp\n stp x0, x1, [sp, 16]\n"                                                                             \
    "bl answer_" name "\n"                                                                                             \
    "cbnz x1, 1f\n ldp x0, x1, [sp, 16]\n ldp x29, x30, [sp], 32\n b " name "\n"                                       \
    "1: ldp x29, x30, [sp], 32\n ret\n"
#endif

#define STUB(name)                                                                                                     \
    ".pushsection .text\n .p2align 4\n .globl hook_" name "\n .hidden hook_" name "\n .type hook_" name                \
    ", %function\n"                                                                                                    \
    "hook_" name ":\n .cfi_startproc\n" STUB_BODY(name) ".cfi_endproc\n .popsection\n"

__asm__(STUB("dlopen") STUB("dlsym"));
__attribute__((visibility("hidden"))) void hook_dlopen(void), hook_dlsym(void);

const struct hook loader_hooks[] = {HOOK(dlopen), HOOK(dlsym), {0}};
