/* What the files of hooks offer to each other. install.c puts them all in. */
#pragma once

#include "os/windows/hooks/imports.h"

extern const struct hook loader_hooks[], thread_hooks[], exit_hooks[], process_hooks[], wait_hooks[];
extern const struct hook c_runtime_hooks[], c_runtime_free_hooks[], heap_hooks[], mapping_hooks[];

/* Apply the hooks that `imports_add` was given. */
void loader_hook_all(void);

/* Call each before its hooks go in. They need the GIL. */
void exit_prepare(bool with_gpu);
void waits_prepare(void);
void c_runtime_prepare(void);
