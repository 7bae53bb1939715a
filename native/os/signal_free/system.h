/* This folder is a back end that sends no signal and patches no library, which is how macOS is recorded. It learns of
 * the program through wrappers around Python's own C functions and allocators. Beside what is left of os/os.h, a system
 * under it defines these two calls. */
#pragma once

#include "os/os.h"

/* BLOCKING. Visit the loaded libraries, one at a time. A system may pass over those of an earlier call, and may go on
 * to visit later ones as they are loaded. Runtime libraries are libc and its kin. */
typedef bool os_library_visitor(struct range text, const char *path, bool is_runtime);
void os_each_library(os_library_visitor *visit);

/* The usable size of one of malloc's blocks. */
size_t os_block_size(void *block);
