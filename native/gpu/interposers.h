/* Interpose on the few functions that tell when to take CUPTI and when to let go, and on PyTorch's report of each
 * tensor. Nothing else happens until the program calls one, so a program that makes no CUDA context pays nothing. */
#pragma once

#include "base/base.h"

bool interposers_want(const char *name);

/* A trampoline to call in place of `real`, which is NULL if it has not been bound yet; or NULL. The recorder does not
 * link these functions, so trampolines stay when the hooks come out. */
void *interposers_wrap(const char *name, void *real);
