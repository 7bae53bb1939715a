/* Wrappers around the C functions through which a Python program does what other back ends see in libc. */
#pragma once

#include "cpython/wrappers.h"

/* Each list ends with `{0}`. */
extern struct wrapper thread_wrappers[], process_wrappers[];
