#include "hooks/loader.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/session.h"
#include "hooks/libraries.h"
#include "journal/journal.h"
#include "time/watcher.h"

#define MOST_ATTEMPTS 4

struct census {
    unsigned long long loads, unloads;
};

struct pass {
    struct census expected;
    bool started, outdated, incomplete;
};

/* Guarded by `patching`. */
static struct census patched;
static bool hooked;

static struct lock patching;
static bool locked_for_fork;

static int take_census(struct dl_phdr_info *object, size_t size, void *census) {
    (void)size;
    *(struct census *)census = (struct census){object->dlpi_adds, object->dlpi_subs};
    return 1;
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
    if (libraries_add(object)) pass->incomplete |= !got_patch(object);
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
    dl_iterate_phdr(take_census, &pass->expected);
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
        if (pass.incomplete && session_enter()) {
            journal_note(PROBLEM_UNHOOKED_LIBRARY);
            session_leave();
        }
        return;
    }
}

void loader_hook_new(void) {
    int saved_errno = errno;
    if (LOAD(session.active) && getpid() == LOAD(session.pid)) patch_new_objects();
    errno = saved_errno;
}

void loader_hook_all(void) {
    if (!lock_acquire(&patching)) return;
    libraries_clear();
    patched = (struct census){0};
    hooked = true;
    lock_release(&patching);
    patch_new_objects();
}

void loader_unhook_all(void) {
    if (!lock_acquire(&patching)) return;
    hooked = false;
    dl_iterate_phdr(restore, NULL);
    lock_release(&patching);
}

void loader_before_fork(void) {
    if (lock_acquire(&patching)) locked_for_fork = true;
}

void loader_after_fork(bool in_child) {
    if (!locked_for_fork && !in_child) return;
    locked_for_fork = false;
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
    loader_hook_new();
    return (struct answer){handle, true};
}

/* ctypes and cffi reach malloc through dlsym, not through a table. */
__attribute__((used)) struct answer answer_dlsym(void *handle, const char *name) {
    loader_hook_new();
    if (handle == RTLD_NEXT || !LOAD(session.active)) return (struct answer){0};
    const struct diverter *diverter = got_diverter_of(name);
    if (diverter) {
        void *found = dlsym(handle, name), *front = found ? diverter->divert(name, found) : NULL;
        return (struct answer){front, front != NULL};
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

const struct hook loader_hooks[] = {{"dlopen", hook_dlopen, NULL}, {"dlsym", hook_dlsym, NULL}, {NULL, NULL, NULL}};
