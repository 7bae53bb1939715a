/* Two copies of CUPTI in one process fight, so the one to take is the one that the program has, or would load. */
#pragma once

#include "base/base.h"

/* The description of the process has the interpreter's folders of packages among its fields. It must stay. */
void search_open(const char *description);

/* Fill `path`, of PATH_MAX bytes. If there is none, `major` is the version of CUDA that suits the program best. */
bool search_for_cupti(char *path, int *major);
