#include "os/linux/hooks/hooks.h"
#include "stack/folders.h"

void os_hooks_install(bool with_memory, bool with_gpu) {
    fork_register_handlers();
    children_prepare(with_gpu);
    folders_forget();
    got_reset(with_gpu);
    got_add(loader_hooks, EXCLUDE_NONE);
    got_add(thread_hooks, EXCLUDE_NONE);
    got_add(signal_hooks, EXCLUDE_NONE);
    got_add(sandbox_hooks, EXCLUDE_NONE);
    got_add(child_hooks, EXCLUDE_NONE);
    got_add(folder_hooks, EXCLUDE_NONE);
    if (with_memory) {
        /* CUPTI works for the recording, though on the program's threads. It may free what libc allocated for it. */
        got_add(malloc_hooks, EXCLUDE_CUPTI);
        got_add(aligned_hooks, EXCLUDE_CUPTI);
        got_add(free_hooks, EXCLUDE_NONE);
        got_add(mapping_hooks, EXCLUDE_CUPTI | EXCLUDE_ALLOCATOR); /* its maps would count its blocks twice */
        got_add(copy_hooks, EXCLUDE_CUPTI);
        got_add(checked_copy_hooks, EXCLUDE_CUPTI);
        got_add(gil_hooks(), EXCLUDE_INTERPRETER);
    }
    loader_hook_all();
    if (with_memory) malloc_identify();
}
