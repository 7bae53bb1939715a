/* What a call to CUDA does. */
#pragma once

enum call_kind {
    CALL_IGNORED,
    CALL_LAUNCH,
    CALL_MEMSET,
    CALL_ASYNC_COPY,
    CALL_BLOCKING_COPY,
    CALL_SYNCHRONIZE,
    CALL_ALLOCATE,
    CALL_ALLOCATE_PITCHED,
    CALL_ALLOCATE_VOLUME,
    CALL_CREATE, /* memory that has a handle, and no address until it is mapped */
    CALL_MAP,
    CALL_RELEASE, /* such a handle */
    CALL_FREE,
    CALL_ASYNC_FREE,
    CALL_UNMAP,
    CALL_RESET /* it destroys a context, and with it the records that were not fetched */
};

/* Calls are told by name, so that those which a later CUDA adds are seen too. */
enum call_kind kind_of_call(const char *name);
