#include "os/windows/hooks/hooks.h"
#include "stack/folders.h"

bool os_has_hooks(void) { return true; }

void os_hooks_install(bool with_memory, bool with_gpu) {
    exit_prepare(with_gpu);
    waits_prepare();
    c_runtime_prepare();
    folders_forget();
    imports_reset(with_gpu);
    imports_add(loader_hooks, IMPORTERS_OF_PROGRAM);
    imports_add(thread_hooks, IMPORTERS_OF_PROGRAM | IMPORTER_CUPTI);
    imports_add(exit_hooks, IMPORTERS_OF_PROGRAM | IMPORTER_C_RUNTIME);
    imports_add(process_hooks, IMPORTERS_OF_PROGRAM);
    imports_add(wait_hooks, IMPORTER_INTERPRETER);
    if (with_memory) {
        /* The C++ library lies in the system's folder. CUPTI works for the recording, though on the program's threads.
         * What the C runtime takes from the system is counted already, as it hands it out. */
        enum importer callers = IMPORTERS_OF_PROGRAM | IMPORTER_SYSTEM;
        imports_add(malloc_hooks, callers);
        imports_add(c_runtime_hooks, callers);
        imports_add(free_hooks, callers | IMPORTER_CUPTI);
        imports_add(c_runtime_free_hooks, callers | IMPORTER_CUPTI);
        imports_add(copy_hooks, callers);
        imports_add(heap_hooks, IMPORTERS_OF_PROGRAM);
        imports_add(mapping_hooks, IMPORTERS_OF_PROGRAM);
        imports_add(gil_hooks(), IMPORTER_OTHER);
    }
    loader_hook_all();
}
