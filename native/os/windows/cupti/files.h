/* Paths for the search and the trial, in UTF-8 and with forward slashes. */
#pragma once

#include <windows.h>

#include "os/os.h"

/* Each buffer has room for OS_LONGEST_PATH characters. These give "" for what they cannot. */
bool to_wide_path(const char *path, wchar_t *wide);
bool from_wide_path(const wchar_t *wide, char *path);
bool module_path(HMODULE module, char *path);
bool path_in_variable(const wchar_t *name, char *path);
bool find_loaded(const char *part, char *path); /* the latest library whose path has `part`, in any case */
