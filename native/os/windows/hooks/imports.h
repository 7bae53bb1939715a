/* Redirect calls to the system's functions in a running process, by rewriting each module's import table.
 *
 * The recorder's own table is left alone, so a hook reaches the real function by calling it by name. A slot is changed
 * only if it holds the system's function, so those of another C runtime, or that another tool has taken, stay. */
#pragma once

#include "os/hooks/hook.h"
#include "os/windows/win32.h"

/* Whose calls are redirected. */
enum importer {
    IMPORTER_INTERPRETER = 1,
    IMPORTER_C_RUNTIME = 2,
    IMPORTER_SYSTEM = 4, /* the rest of what lies in Windows's own folder */
    IMPORTER_CUPTI = 8,
    IMPORTER_OTHER = 16,
    IMPORTERS_OF_PROGRAM = IMPORTER_INTERPRETER | IMPORTER_OTHER
};

/* These three are BLOCKING, and no module may be being patched. */
void *imports_real(const char *name);
void imports_reset(bool with_gpu);
void imports_add(const struct hook *hooks, enum importer importers);

enum patching { PATCH_DONE, PATCH_REFUSED, PATCH_TOO_EARLY /* the loader has yet to fill its table in */ };

/* Both are for one thread at a time, and call nothing of the loader's. */
enum patching imports_patch(HMODULE module, enum importer importer);
void imports_restore(HMODULE module);

/* The hook that stands for the system's function `name` at `real`, in such a module; or NULL. */
void *imports_replacement(const char *name, void *real, enum importer importer);

/* The same for the functions of gpu/interposers.h, from whichever library. */
void *imports_interposer(const char *name, void *real);
