/* Notice when greenlets are suspended, as under gevent and eventlet. These need the GIL. */
#pragma once

#include "core/reader.h"

/* It does nothing if greenlet has not been imported. */
void greenlets_hook(void);
void greenlets_unhook(void);

/* The function that the interpreter calls as it imports greenlet's extension. */
#define GREENLET_INITIALIZER "PyInit__greenlet"

/* What to call in its place, so that the first switch is seen; NULL for NULL. */
void *greenlets_wrap_initializer(void *initializer);

/* For any object that is older than the recording. */
void greenlets_add_if_suspended(struct reader *reader, uintptr_t object);
