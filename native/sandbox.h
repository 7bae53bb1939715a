/* A program that gives itself a seccomp filter while it is being recorded. */
#pragma once

#include "hooks/got.h"

extern const struct hook sandbox_hooks[];
