#pragma once

#include "os/windows/win32.h"

/* Fills `path` with "" if it is not set. */
static inline bool path_in_variable(const wchar_t *name, char *path) {
    wchar_t wide[OS_LONGEST_PATH];
    DWORD length = GetEnvironmentVariableW(name, wide, LENGTH(wide));
    return narrow_path(wide, length < LENGTH(wide) ? length : 0, path);
}
