#include "os/linux/hooks/hooks.h"
#include "stack/folders.h"

static int noted(int error) {
    if (!error) folders_note_change();
    return error;
}

static int hook_chdir(const char *path) { return noted(chdir(path)); }

static int hook_fchdir(int folder) { return noted(fchdir(folder)); }

const struct hook folder_hooks[] = {HOOK(chdir), HOOK(fchdir), {0}};
